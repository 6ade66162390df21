// The code of docs/push.md.

#include <dunlin/http.hpp>

namespace push_page {

using namespace dunlin;

void loop(http::Router& app) {
  // [loop]
  app.get("/echo", [](http::Request& req) {
    return http::websocket(req, [](const Context& ctx, const http::WebSocket& socket) -> Result<> {
      for (;;) {
        const http::Message message = DUNLIN_TRY(socket.recv(ctx));  // Errc::eof once the client has closed
        DUNLIN_TRY(socket.send(ctx, message));
      }
    });
  });
  // [/loop]
}

void handlers(http::Router& app, const http::Hub& hub) {
  // [handlers]
  app.get("/rooms/{name}", [hub](http::Request& req) {
    const std::string room(req.param("name"));  // a copy, since on_message outlives the request
    http::WebSocketHandlers handlers;
    handlers.on_open = [hub, room](const Context&, const http::WebSocket& socket) -> Result<> {
      hub.subscribe(room, socket);
      return {};
    };
    handlers.on_message = [hub, room](const Context&, const http::WebSocket&, const http::Message& message) {
      return hub.publish(room, message.data);
    };
    return http::hibernating_websocket(req, {.protocols = {"chat.v1"}}, std::move(handlers));
  });
  // [/handlers]
}

Result<> client(const Context& ctx) {
  // [client]
  const http::WebSocket socket = DUNLIN_TRY(http::dial_websocket(ctx, "ws://127.0.0.1:8080/ws"));
  DUNLIN_TRY(socket.send(ctx, "hello"));
  const http::Message reply = DUNLIN_TRY(socket.recv(ctx.with_timeout(5s)));
  socket.close();
  DUNLIN_TRY(socket.wait(ctx));
  // [/client]
  return {};
}

void events(http::Router& app) {
  // [events]
  app.get("/clock", [](http::Request&) {
    return http::event_stream([](const Context& ctx, http::EventWriter& out) -> Result<> {
      for (int count = 1;; ++count) {
        DUNLIN_TRY(out.send(ctx, {.data = "tick\ntock", .type = "time", .id = std::to_string(count)}));
        DUNLIN_TRY(sleep(ctx, 1s));  // fails when the client disconnects or the server drains
      }
    });
  });
  // [/events]
}

Result<> broadcasts(http::Router& app) {
  // [hub]
  const http::Hub hub({.history = 1000});
  app.get("/news", [hub](http::Request& req) { return hub.event_stream(req, {"home", "abroad"}); });
  DUNLIN_TRY(hub.publish("home", "It is raining."));
  // [/hub]
  return {};
}

}  // namespace push_page
