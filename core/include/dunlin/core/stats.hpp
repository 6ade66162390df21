/// @file
/// Looking inside a running runtime: its counters, and a dump of its goroutines.
#pragma once

#include <dunlin/core/options.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace dunlin {

/// A snapshot of a runtime. The totals count from the runtime's start.
struct Stats {
  /// Goroutines that exist now, including those that hibernate (wait without a stack).
  std::size_t goroutines = 0;
  /// The runtime's threads that exist now, including `blocking_threads`.
  std::size_t threads = 0;
  /// How many goroutines can run at the same moment: see `Options::procs`.
  std::size_t procs = 0;
  /// The poller that is in use.
  Poller poller = Poller::automatic;
  /// Goroutines that have been started.
  std::uint64_t spawned = 0;
  /// Times that one of the scheduler's processors took goroutines from another's queue.
  std::uint64_t steals = 0;
  /// Panics that were caught.
  std::uint64_t panics = 0;
  /// Resets, timeouts and malformed input, which servers count and do not log.
  std::uint64_t connection_errors = 0;
  /// Times that a goroutine blocked its thread, and another thread took over the other goroutines.
  std::uint64_t handoffs = 0;
  /// Times that a goroutine was made to give way to others.
  std::uint64_t preemptions = 0;
  /// Calls that ran on an extra thread, such as those of `blocking`.
  std::uint64_t blocking_calls = 0;
  /// Extra threads for such calls that exist now.
  std::size_t blocking_threads = 0;
};

/// Returns the counters of the caller's runtime. On a plain thread, it returns those of the only running runtime, or
/// all zeros if there is not exactly one.
[[nodiscard]] Stats stats();

/// Returns a description of every goroutine in the caller's runtime: what it waits for, its age, where it was started,
/// and its stack. Goroutines that are alike share one entry. The caller waits while the other goroutines keep running.
[[nodiscard]] std::string dump_goroutines();

}  // namespace dunlin
