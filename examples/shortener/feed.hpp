// What happens to links, as it happens, for WebSockets.
#pragma once

#include "link.hpp"

namespace shortener {

/// A handle: copies share the watchers. Every instance of the service has the same events.
class Feed {
 public:
  explicit Feed(http::Hub hub) noexcept : hub_(std::move(hub)) {}

  /// The change has been stored by now, so a failure to announce it is only logged.
  void announce(std::string_view event, boost::json::object details) const {
    details["event"] = event;
    const Result<> published = hub_.publish(topic, boost::json::serialize(details));
    if (!published) write_log("cannot announce a change: {}", published.error());
  }

  void announce(std::string_view event, const Link& link) const {
    announce(event, boost::json::value_from(link).as_object());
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
