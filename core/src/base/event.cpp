#include "base/event.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/clock.hpp"

namespace dunlin::detail {

void Event::set() noexcept {
  if (state_.exchange(signalled, std::memory_order_release) == sleeping) {
    syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
  }
}

bool Event::wait(TimePoint deadline) noexcept {
  const timespec limit = to_timespec(deadline.time_since_epoch());
  bool timed_out = deadline <= TimePoint();
  for (State seen = clear; !timed_out && (state_.compare_exchange_strong(seen, sleeping) || seen == sleeping);) {
    // The bitset form takes an absolute time on the monotonic clock. Even `never` is passed: a wait with a limit ends
    // when a signal comes, and TSan runs no handler until it does.
    timed_out =
        syscall(SYS_futex, &state_, FUTEX_WAIT_BITSET_PRIVATE, sleeping, &limit, nullptr, FUTEX_BITSET_MATCH_ANY) < 0 &&
        errno == ETIMEDOUT;
  }
  return state_.exchange(clear, std::memory_order_acquire) == signalled;
}

}  // namespace dunlin::detail
