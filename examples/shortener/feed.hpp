// What happens to links, as it happens, for WebSockets.
#pragma once

#include "link.hpp"

namespace shortener {

/// A handle: copies share the watchers.
class Feed {
 public:
  [[nodiscard]] Result<> announce(std::string_view event, boost::json::object details) const {
    details["event"] = event;
    return hub_.publish(topic, boost::json::serialize(details));
  }

  [[nodiscard]] Result<> announce(std::string_view event, const Link& link) const {
    return announce(event, boost::json::value_from(link).as_object());
  }

  /// The handler for those who watch.
  http::Response operator()(http::Request& req) const {
    const auto subscribe = [hub = hub_](const Context&, const http::WebSocket& socket) -> Result<> {
      hub.subscribe(topic, socket);
      return {};
    };
    // No cookie lets a caller in, so a page from anywhere may, if it has the token.
    return http::hibernating_websocket(req, {.origins = {"*"}}, {.on_open = subscribe});
  }

 private:
  static constexpr std::string_view topic = "links";

  http::Hub hub_;
};

}  // namespace shortener
