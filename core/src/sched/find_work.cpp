// How a P finds its next goroutine: its own queue, the global queue, its netpoller and timers, other Ps; then sleep.
#include <algorithm>

#include "sched/park.hpp"
#include "sched/processor.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

/// A P whose queue never empties looks at the global queue and at the clock this often, in goroutines run. The clock
/// costs more than a switch, so the stride shrinks only while goroutines are running long.
constexpr int longest_stride = 61;

/// And it submits, reaps and fires its timers this often.
constexpr Duration poll_period = 200us;

/// How many reads or writes in a row may succeed at once before their goroutine gives way.
constexpr unsigned io_calls_per_turn = 64;

constexpr int steal_rounds = 2;

/// A goroutine in the `next_` slot is usually about to run where its data is. A thief gives it this long.
constexpr Duration next_slot_grace = 3us;

/// A thief that has only seen work being handed on within a P stays a spinner, but sleeps this long. Were it to go
/// idle, the very next hand-over would spend a system call on waking it.
constexpr Duration spinner_nap = 50us;

}  // namespace

/// Returns false if the P has chores, which need the thread's own stack.
bool Processor::checkpoint() noexcept {
  const TimePoint previous = std::exchange(clock_, now());
  checkpoint_stride_ = clock_ - previous > poll_period ? 1 : std::min(2 * checkpoint_stride_, longest_stride);
  poll_due_ = poll_due_ || clock_ - last_poll_ >= poll_period;
  ticks_to_checkpoint_ = poll_due_ ? 0 : checkpoint_stride_;
  // Goroutines that only yield can keep the queue full, and would then never let another in.
  if (queue_.size() == RunQueue::capacity && !scheduler_.global_queue().empty()) spill();
  take_from_global(1);
  return !poll_due_;
}

bool Processor::has_other_work() noexcept {
  if (!has_local_work()) take_from_global(1);
  if (has_local_work()) return true;
  return --ticks_to_checkpoint_ <= 0 && (!checkpoint() || has_local_work());
}

bool Processor::charge_io() noexcept {
  if (++io_calls_ < io_calls_per_turn) return false;
  io_calls_ = 0;
  ticks_to_checkpoint_ = 0;
  return true;
}

Goroutine* Processor::find_work() noexcept {
  if (preemption_requested()) {
    preempt_.store(false, std::memory_order_relaxed);
    poll_due_ = true;
  }
  while (!scheduler_.stopping()) {
    if (poll_due_) {
      // Goroutines that keep waking each other share a time slice, and it is over.
      if (counters_.slices.load(std::memory_order_relaxed) == slice_at_last_poll_) {
        if (Goroutine* inheritor = next_.exchange(nullptr, std::memory_order_acquire)) push(*inheritor);
      }
      poll(TimePoint::min());
    }
    if (!has_local_work()) take_from_global(RunQueue::capacity / 2);
    if (Goroutine* goroutine = pop_local()) {
      if (std::exchange(spinning_, false)) scheduler_.idle().stop_spinning();
      return goroutine;
    }

    // A lone P has nobody to steal from, and polls as it goes to sleep.
    if (scheduler_.procs() > 1) {
      poll(TimePoint::min());
      if (has_local_work()) continue;
      spinning_ = spinning_ || scheduler_.idle().try_start_spinning();
      const Theft theft = spinning_ ? steal() : Theft::nothing_there;
      if (theft == Theft::too_fresh) poll(clock_ + spinner_nap);
      if (theft != Theft::nothing_there) continue;
    }
    idle();
  }
  return nullptr;
}

void Processor::take_from_global(std::size_t most) noexcept {
  GlobalQueue& global = scheduler_.global_queue();
  if (global.empty()) return;
  const std::size_t fair_share = global.size() / scheduler_.procs() + 1;
  ReadyList taken;
  global.take(std::min({most, fair_share, std::size_t{RunQueue::capacity - queue_.size()}}), taken);
  push_batch(taken);
}

void Processor::poll(TimePoint until) noexcept {
  ReadyList woken;
  wait_for_events(until, woken);
  do_chores(woken);
}

void Processor::wait_for_events(TimePoint until, ReadyList& woken) noexcept {
  until = std::min({until, timers_.next(), next_trim_});
  Duration timeout = Duration::zero();
  if (until == never) {
    timeout = Duration::max();
  } else if (until > clock_) {
    timeout = std::max(until - now(), Duration::zero());
  }
  poller_->poll(timeout, woken);
}

/// Timers come after I/O, so that bytes which beat a deadline are not reported as late.
void Processor::do_chores(ReadyList& woken) noexcept {
  last_poll_ = clock_ = now();
  timers_.expire(clock_, woken);
  if (clock_ >= next_trim_) trim_stacks();
  poll_due_ = false;
  slice_at_last_poll_ = counters_.slices.load(std::memory_order_relaxed);

  ReadyList own = keep_own(woken, scheduler_);
  if (own.empty()) return;
  if (scheduler_.global_queue().empty()) {
    push_batch(own);
  } else {
    // Under overload, newcomers go behind those who already wait, or they would keep the local queue from emptying.
    scheduler_.global_queue().push(own);
    scheduler_.idle().announce_work();
  }
}

Processor::Theft Processor::steal() noexcept {
  const std::size_t procs = scheduler_.procs();
  Theft theft = Theft::nothing_there;
  for (int round = 1; round <= steal_rounds; ++round) {
    const std::size_t first = random_() % procs;
    for (std::size_t step = 0; step < procs; ++step) {
      Processor& victim = scheduler_.processor((first + step) % procs);
      if (&victim == this) continue;
      ReadyList taken;
      victim.queue_.take_half(taken);
      Theft attempt = taken.empty() ? Theft::nothing_there : Theft::succeeded;
      while (!taken.empty()) push(*pop_goroutine(taken));
      if (attempt == Theft::nothing_there && round == steal_rounds) attempt = steal_next(victim);
      if (attempt == Theft::succeeded) {
        bump(counters_.steals);
        return attempt;
      }
      if (attempt == Theft::too_fresh) theft = attempt;
    }
  }
  return theft;
}

Processor::Theft Processor::steal_next(Processor& victim) noexcept {
  const std::uint64_t ticks = victim.counters_.ticks.load(std::memory_order_relaxed);
  Goroutine* goroutine = victim.next_.load(std::memory_order_relaxed);
  if (goroutine == nullptr) return Theft::nothing_there;
  for (const TimePoint limit = now() + next_slot_grace; now() < limit;) cpu_relax();
  if (victim.counters_.ticks.load(std::memory_order_relaxed) != ticks ||
      !victim.next_.compare_exchange_strong(goroutine, nullptr, std::memory_order_acquire)) {
    return Theft::too_fresh;
  }
  push(*goroutine);
  return Theft::succeeded;
}

void Processor::idle() noexcept {
  IdleSet& idle_set = scheduler_.idle();
  idle_set.join(*this, spinning_);
  bool work_exists = !scheduler_.global_queue().empty();
  for (std::size_t i = 0; i < scheduler_.procs(); ++i) work_exists |= scheduler_.processor(i).has_local_work();

  ReadyList woken;
  if (!work_exists) wait_for_events(never, woken);
  spinning_ = idle_set.leave(*this);
  if (work_exists && !std::exchange(spinning_, true)) idle_set.start_spinning();
  if (!work_exists) do_chores(woken);
}

}  // namespace dunlin::detail
