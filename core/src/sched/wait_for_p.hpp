// The time that a goroutine spends ready to run and without a P. It is measured only for those that record a span.
#pragma once

#include "sched/goroutine.hpp"

namespace dunlin::detail {

/// Lasts while a goroutine gives up its P with work still to do. It is safe in a signal handler.
class WaitForP {
 public:
  explicit WaitForP(Goroutine& goroutine) noexcept
      : goroutine_(goroutine), start_(goroutine.is_timed() ? real_now() : never) {}
  WaitForP(const WaitForP&) = delete;
  WaitForP& operator=(const WaitForP&) = delete;
  ~WaitForP() {
    if (start_ != never) goroutine_.fiber->waited_for_p += real_now() - start_;
  }

 private:
  Goroutine& goroutine_;
  TimePoint start_;
};

/// For a timed goroutine that has been woken from a park.
[[gnu::cold]] inline void count_wait_since_wake(Goroutine& goroutine) noexcept {
  const std::optional<Parker::Stamp> stamp = goroutine.take_stamp();
  if (stamp && !clock_is_fake()) goroutine.fiber->waited_for_p += std::max(real_now() - stamp->moment, Duration());
}

}  // namespace dunlin::detail
