// A chat room for browsers, on WebSockets that hibernate and a hub. example-web-chat [ADDRESS]

#include <dunlin/http.hpp>
#include <dunlin/http/json.hpp>

#include <embedded/chat_page.hpp>

using namespace dunlin;

namespace {

constexpr std::string_view room = "room";
constexpr std::size_t longest_name = 64;
constexpr std::size_t longest_line = 4096;

Result<> say(const http::Hub& hub, std::string_view name, std::string_view kind, std::string_view text = {}) {
  return hub.publish(room, http::json({{"name", name}, {"kind", kind}, {"text", text}}).body);
}

Result<http::Response> join(http::Request& req, const http::Hub& hub) {
  const std::string name(req.query("name").value_or(""));
  if (name.empty() || name.size() > longest_name) {
    return http::fail(400, fmt::format("a name has from 1 to {} bytes", longest_name));
  }
  // The handlers outlive the request, so they copy what they need of it.
  http::WebSocketHandlers handlers;
  handlers.on_open = [&hub, name](const Context&, const http::WebSocket& socket) {
    hub.subscribe(room, socket);
    return say(hub, name, "joined");
  };
  handlers.on_message = [&hub, name](const Context&, const http::WebSocket&, const http::Message& message) {
    return message.binary ? http::fail(415, "only text, please") : say(hub, name, "said", message.data);
  };
  handlers.on_close = [&hub, name](const Context&, const http::WebSocket&, const http::CloseStatus&) {
    std::ignore = say(hub, name, "left");  // JSON is always valid text
  };
  return http::hibernating_websocket(req, {.limits = {.max_message = longest_line}}, std::move(handlers));
}

auto page_part(std::string_view type, std::string_view body) {
  return [type, body](http::Request&) {
    return http::Response{.headers = {{"Content-Type", type}}, .body = std::string(body)};
  };
}

}  // namespace

int main(int argc, char** argv) {
  return run([&](const Context& ctx) -> Result<> {
    const http::Hub hub;
    http::Router app;
    app.get("/", page_part("text/html; charset=utf-8", chat_page::index_html));
    app.get("/page.css", page_part("text/css; charset=utf-8", chat_page::page_css));
    app.get("/page.js", page_part("text/javascript; charset=utf-8", chat_page::page_js));
    app.get("/room", [&hub](http::Request& req) { return join(req, hub); });

    net::Listener listener = DUNLIN_TRY(net::listen(ctx, argc > 1 ? argv[1] : "127.0.0.1:8080"));
    write_log("chatting on http://{}", listener.address());
    return http::serve(ctx, std::move(listener), app);
  });
}
