// Time on the monotonic clock. `using namespace dunlin` brings in the literals: 250ms, 5s, 2min.
#pragma once

#include <chrono>

namespace dunlin {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;

/// The clock that every deadline is measured against.
TimePoint now() noexcept;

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
