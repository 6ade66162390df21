// How the monitor sleeps through idleness and light load.
//
// A P that wakes for one request is asleep again long before the monitor could find fault with it, and waking the
// monitor each time would more than double what that request costs. So the P only sets an alarm, and the last P to
// fall asleep takes it off.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <atomic>
#include <mutex>

#include "base/clock.hpp"
#include "sched/idle_set.hpp"

namespace dunlin::detail {

class Standby {
 public:
  /// The monitor wakes once a P has been at work for `delay`.
  Standby(const IdleSet& idle, Duration delay) noexcept : idle_(idle), delay_(delay) {}

  Result<> open();

  /// For the monitor. Returns false, at once, unless every P is asleep.
  bool sleep(TimePoint until) noexcept;

  /// For a P that was idle, before it runs a goroutine.
  void on_work() noexcept {
    full_fence();  // pairs with sleep
    if (sleeping_.load(std::memory_order_relaxed)) set_alarm();
  }

  /// For a P that has joined the sleepers.
  void on_rest() noexcept {
    if (sleeping_.load(std::memory_order_relaxed)) cancel_alarm();
  }

  /// Ends the present sleep, and allows no other.
  void end() noexcept;

  /// Once the monitor has gone. A runtime that abandons goroutines is never destroyed.
  void close() noexcept;

 private:
  void set_alarm() noexcept;
  void cancel_alarm() noexcept;
  void set_timer(Duration delay) noexcept;

  const IdleSet& idle_;
  const Duration delay_;
  UniqueFd timer_;
  std::atomic<bool> sleeping_{false};  // written under mutex_
  std::mutex mutex_;
  bool alarm_is_set_ = false;  // mutex_, as are the rest
  bool ended_ = false;
  unsigned recent_alarms_ = 0;
  TimePoint recent_since_;
};

}  // namespace dunlin::detail
