#pragma once

#include <dunlin/core/time.hpp>

#include <atomic>
#include <cstdint>

namespace dunlin::detail {

/// Puts one thread to sleep on a futex. A `set` that comes first is remembered. Both are safe in a signal handler.
class Event {
 public:
  /// The waiter may destroy the event before this returns.
  void set() noexcept;

  /// Consumes a `set`, or returns false at the deadline.
  bool wait(TimePoint deadline = never) noexcept;

 private:
  enum State : std::uint32_t { clear, signalled, sleeping };

  std::atomic<State> state_{clear};
};

}  // namespace dunlin::detail
