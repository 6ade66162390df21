#pragma once

#include <dunlin/core/time.hpp>

#include <atomic>
#include <ctime>

namespace dunlin::detail {

/// What `now()` gives while a test has stopped the clock; otherwise zero.
extern std::atomic<TimePoint> fake_time;

/// What `wall_now()` then adds to that.
extern std::atomic<Duration> fake_wall_offset;

inline bool clock_is_fake() noexcept {
  return fake_time.load(std::memory_order_relaxed) != TimePoint();
}

/// For the runtime's own pacing, which goes on whatever a test does to deadlines.
inline TimePoint real_now() noexcept {
  return std::chrono::steady_clock::now();
}

/// Whether `now()` has reached `deadline`. Most are far off, and for those a clock that lags by a tick of the kernel's
/// does as well, at an eighth of the cost.
inline bool has_passed(TimePoint deadline) noexcept {
  constexpr Duration far_off = 1s;
  timespec coarse{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
  const TimePoint lately(std::chrono::seconds(coarse.tv_sec) + Duration(coarse.tv_nsec));
  return (deadline <= lately + far_off || clock_is_fake()) && now() >= deadline;
}

inline timespec to_timespec(Duration duration) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {.tv_sec = seconds.count(), .tv_nsec = (duration - seconds).count()};
}

}  // namespace dunlin::detail
