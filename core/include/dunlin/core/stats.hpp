#pragma once

#include <dunlin/core/options.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace dunlin {

/// A runtime at one moment. The counts run from its start.
struct Stats {
  std::size_t goroutines = 0;  // alive now, hibernating ones included
  std::size_t threads = 0;     // Ms alive now, extra ones included
  std::size_t procs = 0;
  Poller poller = Poller::automatic;  // the one in use
  std::uint64_t spawned = 0;
  std::uint64_t steals = 0;             // times that one P took work from another
  std::uint64_t panics = 0;             // recovered
  std::uint64_t connection_errors = 0;  // resets, timeouts and malformed input, which servers count and do not log
  std::uint64_t handoffs = 0;           // times that a P was taken from a thread that had blocked
  std::uint64_t preemptions = 0;        // times that a goroutine was made to give way
  std::uint64_t blocking_calls = 0;     // run on an extra M
  std::size_t blocking_threads = 0;     // extra Ms alive now
};

/// Of the caller's runtime. On a plain thread, of the only one that is running; otherwise all zero.
[[nodiscard]] Stats stats();

/// Every goroutine of the same runtime, with why it waits, its age, where it was started and its stack. Those that are
/// alike are one entry. It parks, and the others keep running.
[[nodiscard]] std::string dump_goroutines();

}  // namespace dunlin
