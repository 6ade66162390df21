/// @file
/// `Priority`: which requests an overloaded server serves first.
#pragma once

#include <cstdint>

namespace dunlin {

/// Decides which requests go first when a server is overloaded. A request gets its turn only while no request of a
/// higher priority is waiting.
enum class Priority : std::uint8_t {
  low,       ///< The first to be refused.
  normal,    ///< The default.
  high,      ///< Served before normal requests.
  critical,  ///< Served first, and never refused because of overload.
};

}  // namespace dunlin
