#include "sched/standby.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <cerrno>

namespace dunlin::detail {
namespace {

/// With this many within one delay, it is cheaper to have the monitor awake.
constexpr unsigned most_recent_alarms = 4;

}  // namespace

Result<> Standby::open() {
  timer_ = UniqueFd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  if (!timer_) return fail(system_error(errno).wrap("timerfd_create"));
  return {};
}

bool Standby::sleep(TimePoint until) noexcept {
  std::unique_lock lock(mutex_);
  sleeping_.store(true, std::memory_order_relaxed);
  full_fence();  // pairs with on_work
  const bool sleeps = idle_.all_asleep() && !ended_;
  if (sleeps) {
    lock.unlock();
    pollfd alarm{.fd = timer_.get(), .events = POLLIN, .revents = 0};
    const timespec limit = to_timespec(std::max(until - real_now(), Duration::zero()));
    ppoll(&alarm, 1, until == never ? nullptr : &limit, nullptr);
    lock.lock();
    set_timer(Duration::zero());
  }
  sleeping_.store(false, std::memory_order_relaxed);
  return sleeps;
}

void Standby::end() noexcept {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  set_timer(1ns);
}

void Standby::close() noexcept {
  const std::scoped_lock lock(mutex_);
  timer_ = UniqueFd();
}

void Standby::set_alarm() noexcept {
  const std::scoped_lock lock(mutex_);
  if (!sleeping_.load(std::memory_order_relaxed) || alarm_is_set_) return;
  if (const TimePoint moment = real_now(); moment - recent_since_ > delay_) {
    recent_since_ = moment;
    recent_alarms_ = 0;
  }
  ++recent_alarms_;
  set_timer(delay_);
}

/// A P that is waking has left the sleepers before it takes the lock: either this sees that, or that sets it again.
void Standby::cancel_alarm() noexcept {
  const std::scoped_lock lock(mutex_);
  if (alarm_is_set_ && !ended_ && recent_alarms_ < most_recent_alarms && idle_.all_asleep()) {
    set_timer(Duration::zero());
  }
}

/// Zero takes it off, also if it has rung.
void Standby::set_timer(Duration delay) noexcept {
  const itimerspec setting{.it_interval = {}, .it_value = to_timespec(delay)};
  timerfd_settime(timer_.get(), 0, &setting, nullptr);
  alarm_is_set_ = delay != Duration::zero();
}

}  // namespace dunlin::detail
