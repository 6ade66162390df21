#include "base/clock.hpp"

namespace dunlin {

constinit std::atomic<TimePoint> detail::fake_time{TimePoint()};

constinit std::atomic<Duration> detail::fake_wall_offset{Duration()};

WallTime wall_now() noexcept {
  const TimePoint fake = detail::fake_time.load(std::memory_order_acquire);
  if (fake == TimePoint()) return std::chrono::system_clock::now();
  return WallTime(fake.time_since_epoch() + detail::fake_wall_offset.load());
}

TimePoint now() noexcept {
  const TimePoint fake = detail::fake_time.load(std::memory_order_acquire);
  return fake == TimePoint() ? detail::real_now() : fake;
}

}  // namespace dunlin
