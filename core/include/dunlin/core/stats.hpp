#pragma once

#include <dunlin/core/options.hpp>

#include <cstddef>
#include <cstdint>

namespace dunlin {

/// A runtime at one moment. The counts run from its start.
struct Stats {
  std::size_t goroutines = 0;  // alive now, hibernating ones included
  std::size_t threads = 0;     // Ms alive now
  std::size_t procs = 0;
  Poller poller = Poller::automatic;  // the one in use
  std::uint64_t spawned = 0;
  std::uint64_t steals = 0;             // times that one P took work from another
  std::uint64_t panics = 0;             // recovered
  std::uint64_t connection_errors = 0;  // resets, timeouts and malformed input, which servers count and do not log
};

/// Of the caller's runtime. On a plain thread, of the only one that is running; otherwise all zero.
[[nodiscard]] Stats stats();

}  // namespace dunlin
