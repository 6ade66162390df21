// The routes whose connections stay open: WebSocket and server-sent events.
#include <dunlin/http/json.hpp>

#include "routes.hpp"

namespace demo {

using namespace dunlin;

namespace {

constexpr unsigned usual_event_count = 10;
constexpr unsigned most_events = 1'000'000;
constexpr Duration time_between_events = 100ms;

constexpr std::size_t longest_topic = 100;
constexpr std::size_t longest_publication = std::size_t{64} << 10;
constexpr std::size_t kept_publications = 100;

Result<std::string> check_topic(std::string_view name) {
  if (name.size() <= longest_topic) return std::string(name);
  return http::fail(400, fmt::format("a topic's name may have at most {} bytes", longest_topic));
}

Result<http::Response> echo_messages(http::Request& req, const http::Hub& hub, const http::WebSocketOptions& options) {
  http::WebSocketHandlers handlers;
  handlers.on_message = [](const Context& ctx, const http::WebSocket& socket, const http::Message& message) {
    return socket.send(ctx, message);
  };
  if (const auto name = req.query("topic")) {
    std::string topic = DUNLIN_TRY(check_topic(*name));
    handlers.on_open = [&hub, topic = std::move(topic)](const Context&, const http::WebSocket& socket) -> Result<> {
      hub.subscribe(topic, socket);
      return {};
    };
  }
  return http::hibernating_websocket(req, options, std::move(handlers));
}

/// The events are numbered from 1, and a client that reconnects goes on where it was.
Result<http::Response> count_events(const http::Request& req) {
  const unsigned count =
      req.query("n") ? DUNLIN_TRY(http::parse_number("n", *req.query("n"), 0, most_events)) : usual_event_count;
  const std::string_view last_id = http::last_event_id(req);
  const unsigned seen = last_id.empty() ? 0 : DUNLIN_TRY(http::parse_number("Last-Event-ID", last_id, 0, most_events));
  if (!last_id.empty() && seen >= count) return http::Response{.status = 204};  // which tells a browser to stop trying

  return http::event_stream([count, seen](const Context& ctx, http::EventWriter& out) -> Result<> {
    for (unsigned number = seen + 1; number <= count; ++number) {
      DUNLIN_TRY(out.send(ctx, {.data = fmt::format("event {} of {}", number, count), .id = std::to_string(number)}));
      if (number != count) DUNLIN_TRY(sleep(ctx, time_between_events));
    }
    return {};
  });
}

Result<http::Response> send_events(const http::Request& req, const http::Hub& hub) {
  const auto name = req.query("topic");
  if (!name) return count_events(req);
  const std::string topic = DUNLIN_TRY(check_topic(*name));
  return hub.event_stream(req, {topic});
}

Result<http::Response> publish(http::Request& req, const http::Hub& hub) {
  const std::string topic = DUNLIN_TRY(check_topic(req.param("name")));
  const std::string_view text = DUNLIN_TRY(req.body());
  if (text.size() > longest_publication) {
    return http::fail(413, fmt::format("a message may have at most {} bytes", longest_publication));
  }
  if (const Result<> published = hub.publish(topic, text); !published)
    return http::fail(400, published.error().message());
  return http::Response{.status = 204};
}

}  // namespace

void add_push_routes(http::Router& app, const Flags& flags) {
  const http::Hub hub({.history = kept_publications});
  app.get("/ws", [hub, options = flags.websocket](http::Request& req) { return echo_messages(req, hub, options); });
  app.get("/events", [hub](http::Request& req) { return send_events(req, hub); });
  app.post("/topics/{name}", [hub](http::Request& req) { return publish(req, hub); });
  app.get("/topics/{name}", [hub](http::Request& req) {
    return http::json({{"process", process_index()}, {"subscribers", hub.subscribers(req.param("name"))}});
  });
}

}  // namespace demo
