// How long a server waits for a client that may be about to speak.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/net_namespace.hpp>

#include "core/internal/service.hpp"

namespace dunlin::net::detail {

/// A client's next bytes may be on their way when a drain begins, or when room is needed. An idle connection waits this
/// long for them; so a client that is busy never finds its connection gone.
inline constexpr Duration idle_grace = 100ms;

/// In a restart nobody is waiting for the drain. So a client has longer to send a request, whose response tells it to
/// connect again; closing its connection first could cross with that request.
inline Duration grace_in_drain() noexcept {
  return handover().done() ? 5s : idle_grace;
}

/// A new connection is this much slower to be closed: a client retries only on a connection that it has reused.
inline constexpr Duration newcomer_grace = 1s;

}  // namespace dunlin::net::detail
