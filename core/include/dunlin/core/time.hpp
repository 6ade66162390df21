/// @file
/// Durations, and time on the monotonic clock. `using namespace dunlin` also brings in literals such as `250ms`.
#pragma once

#include <chrono>

namespace dunlin {

using namespace std::chrono_literals;

/// A length of time. Literals such as `250ms`, `5s` and `2min` convert to it.
using Duration = std::chrono::nanoseconds;

/// A moment on the monotonic clock, such as a deadline.
using TimePoint = std::chrono::steady_clock::time_point;

/// Returns the current time on the clock that all deadlines use. In a test, `TestOptions::fake_clock` controls it.
TimePoint now() noexcept;

/// A date and time, in UTC.
using WallTime = std::chrono::system_clock::time_point;

/// Returns the date and time. Use it in place of `system_clock::now()`, so that `TestOptions::fake_clock` controls it.
/// Tokens and signed cookies expire by this clock.
WallTime wall_now() noexcept;

namespace detail {

inline constexpr TimePoint never = TimePoint::max();

/// Any duration as a Duration. One that does not fit, such as `hours::max()`, becomes the longest that does.
template <class Rep, class Period>
constexpr Duration saturate(std::chrono::duration<Rep, Period> duration) noexcept {
  if constexpr (std::is_same_v<decltype(duration), Duration>) {
    return duration;
  } else {
    constexpr std::chrono::duration<double> limit = std::chrono::years(290);
    const std::chrono::duration<double> seconds = duration;
    if (seconds >= limit) return Duration::max();
    return seconds > -limit ? std::chrono::ceil<Duration>(duration) : Duration::min();
  }
}

/// `moment + duration`, or `never` if that is past the end of the clock.
constexpr TimePoint later(TimePoint moment, Duration duration) noexcept {
  return duration >= never - moment ? never : moment + duration;
}

inline TimePoint after(Duration duration) noexcept {
  return later(now(), duration);
}

}  // namespace detail
}  // namespace dunlin
