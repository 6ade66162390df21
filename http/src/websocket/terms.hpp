#pragma once

#include <dunlin/http/websocket.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include "websocket/handshake.hpp"

namespace dunlin::http::detail::ws {

/// What a handshake has settled. A crowd of connections has few different ones, and shares them.
struct Terms : boost::intrusive_ref_counter<Terms> {
  using Shared = boost::intrusive_ptr<const Terms>;

  /// One of those that the thread has given out lately, if it is the same.
  static Shared share(const http::WebSocketLimits& limits, Agreement agreement);

  Terms(const http::WebSocketLimits& its_limits, Agreement its_agreement) noexcept
      : limits(its_limits), agreement(std::move(its_agreement)) {}

  const http::WebSocketLimits limits;
  const Agreement agreement;
};

}  // namespace dunlin::http::detail::ws
