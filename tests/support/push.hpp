#pragma once

#include "support/websocket.hpp"

namespace test {

/// The body of an event stream, an event at a time.
class EventReader {
 public:
  explicit EventReader(const HttpServer& server, std::string_view target = "/", std::string_view headers = "")
      : client(server.connect()), head(must(client.send(request("GET", target, headers)).read_head())) {}

  /// With its last line break, but not the blank line. Empty at the end of the stream.
  Result<std::string> next() {
    while (!text_.contains("\n\n")) {
      const std::string chunk = DUNLIN_TRY(client.read_chunk());
      if (chunk.empty()) return text_;
      text_ += chunk;
    }
    std::string event = text_.substr(0, text_.find("\n\n") + 1);
    text_.erase(0, event.size() + 1);
    return event;
  }

  RawClient client;
  const Reply head;

 private:
  std::string text_;
};

/// Subscribes each WebSocket or event stream to the topic that its path names.
inline HttpServer::Handler subscribing(const http::Hub& hub) {
  return [hub](http::Request& req) {
    if (!req.headers().contains("Upgrade")) return hub.event_stream(req, {std::string(req.path())}, {.heartbeat = 1h});
    const auto join = [hub, &req](const Context&, const http::WebSocket& socket) -> Result<> {
      hub.subscribe(req.path(), socket);
      return {};
    };
    return http::hibernating_websocket(req, {.limits = {.ping_interval = 1h, .close_timeout = 1h}}, {.on_open = join});
  };
}

}  // namespace test
