#pragma once

#include <dunlin/detail/net_namespace.hpp>
#include <dunlin/detail/socket.hpp>

#include <algorithm>

#include "core/internal/request_scope.hpp"

namespace dunlin::net::detail {

/// By the kernel's own record, and never more than the truth. Zero unless it is TCP.
Duration time_since_last_input(const Socket& socket);

/// How long the input that has just been read from `socket` had been ready at `moment`. That of a new connection may
/// have waited in the backlog. The kernel is asked only where the netpoller cannot tell, since that takes a system
/// call.
inline Duration time_waited(const Socket& socket, TimePoint moment, bool is_new) {
  const Arrival arrival = take_arrival(is_new);
  const Duration known = moment - std::min(arrival.seen, moment);
  return arrival.may_be_older ? std::max(known, time_since_last_input(socket)) : known;
}

}  // namespace dunlin::net::detail
