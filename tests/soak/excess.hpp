// Clients who ask too much. Each call throws on a wrong answer, and returns how many requests were refused.
#pragma once

#include "soak/target.hpp"
#include "support/wire.hpp"

namespace soak {

/// Asks for several times the CPU that the server has, until it refuses some.
std::size_t overload(const Context& ctx, const Target& target);

/// Posts twice its memory budget, and for a while reads no answer.
std::size_t hoard(const Context& ctx, const Target& target);

/// Has it write more to its access log than it queues.
std::size_t flood_log(const Context& ctx, const Target& target);

/// Whether `reply` is a well-formed refusal.
bool is_refusal(const Reply& reply);

}  // namespace soak
