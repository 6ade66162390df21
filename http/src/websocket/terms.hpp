#pragma once

#include <dunlin/http/websocket.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace dunlin::http::detail::ws {

/// What a handshake has settled. A crowd of connections has few different ones, and shares them.
struct Terms : boost::intrusive_ref_counter<Terms> {
  using Shared = boost::intrusive_ptr<const Terms>;

  /// One of those that the thread has given out lately, if it is the same.
  static Shared share(const http::WebSocketLimits& limits, std::string protocol);

  Terms(const http::WebSocketLimits& its_limits, std::string its_protocol) noexcept
      : limits(its_limits), protocol(std::move(its_protocol)) {}

  const http::WebSocketLimits limits;
  const std::string protocol;
};

}  // namespace dunlin::http::detail::ws
