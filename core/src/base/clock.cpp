#include "base/clock.hpp"

namespace dunlin {

constinit std::atomic<TimePoint> detail::fake_time{TimePoint()};

TimePoint now() noexcept {
  const TimePoint fake = detail::fake_time.load(std::memory_order_acquire);
  return fake == TimePoint() ? detail::real_now() : fake;
}

}  // namespace dunlin
