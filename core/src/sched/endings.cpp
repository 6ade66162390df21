// How a P ends a crowd of connections, behind its live requests.
//
// A goroutine whose client has gone with nothing more to say, or whose idle time is up, usually only closes a socket.
// That is slow, and a million may come at once, so they join the run queue a few at a time. Beside other work they get
// half of the turns, which keeps up with the accepts. The latest go first, so that a handler for which the end of its
// input is the end of a request does not wait behind a crowd.
#include <algorithm>

#include "base/clock.hpp"
#include "sched/processor.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

/// A P with nothing else to do ends this many connections between two polls.
constexpr std::size_t endings_per_poll = 8;
/// And it rests after this many.
constexpr std::size_t endings_per_rest = 24;
constexpr Duration shortest_rest = 10us;
constexpr Duration longest_rest = 50ms;
/// A sleep that ends later than this has waited for a CPU.
constexpr Duration usual_oversleep = 200us;
/// A poll that finds this many peers gone has left more events in the kernel, and a request may be behind them.
constexpr std::size_t flood_of_hangups = 128;

}  // namespace

/// Adds some to `woken.ready`. `ran` is how many goroutines have run since the last poll.
void Processor::take_endings(Woken& woken, std::uint64_t ran) noexcept {
  const bool has_queue = has_local_work() || !scheduler_.global_queue().empty();
  const bool is_busy = has_queue || ran > endings_taken_;
  const bool more_is_waiting = woken.bereft.size() >= flood_of_hangups || timers_.has_due();
  // Beside goroutines that were preempted there is no rest, and those have their own turns.
  const bool needs_rest = endings_since_rest_ >= endings_per_rest && !scheduler_.has_work_for_later();
  const bool has_time = !more_is_waiting && !has_queue && !needs_rest;
  std::size_t quota = std::max<std::size_t>(is_busy ? (ran + 1) / 2 : 0, has_time ? endings_per_poll : 0);
  const std::size_t others = woken.ready.size();
  woken.bereft.append(bereft_);
  bereft_.append(woken.bereft);
  const std::size_t of_timers = timers_.has_overdue() ? quota / 2 : 0;
  for (; quota > of_timers && !bereft_.empty(); --quota) woken.ready.push(*bereft_.pop());
  timers_.take_overdue(quota, woken.ready);
  endings_taken_ = woken.ready.size() - others;
  endings_since_rest_ = has_endings() ? endings_since_rest_ + endings_taken_ : 0;
}

/// For a P that has nothing else to run. Returns whether it went idle.
///
/// The kernel gives a CPU promptly to a thread that has not been using its share. So where threads are queueing for the
/// CPUs, as when many processes lose their connections together, the rests grow.
bool Processor::await_endings() noexcept {
  if (endings_since_rest_ < endings_per_rest) {
    poll(TimePoint::min());
    return false;
  }
  const TimePoint until = real_now() + rest_;
  endings_since_rest_ = 0;
  idle(until);
  const Duration queued = std::max(clock_ - until - usual_oversleep, Duration::zero());
  rest_ = std::clamp(rest_ / 2 + 2 * queued, shortest_rest, longest_rest);
  return true;
}

}  // namespace dunlin::detail
