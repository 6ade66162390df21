#pragma once

#include <cstdint>

namespace dunlin {

/// Which requests go first when a server is behind. One gets its turn only while none of a higher priority is waiting,
/// so the lowest are the first to be refused. A critical one is never refused.
enum class Priority : std::uint8_t { low, normal, high, critical };

}  // namespace dunlin
