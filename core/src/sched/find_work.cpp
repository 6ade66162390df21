// How a P finds its next goroutine: its own queue, the global queue, its netpoller and timers, other Ps, and
// those that were preempted; then it sleeps.
#include <algorithm>

#include "base/clock.hpp"
#include "base/director.hpp"
#include "sched/park.hpp"
#include "sched/processor.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

/// A P whose queue never empties looks at the global queue and at the clock this often, in goroutines run. The clock
/// costs more than a switch, so the stride shrinks only while goroutines are running long. The monitor tells a P
/// when they have begun to.
constexpr int longest_stride = 61;

/// And it submits, reaps and fires its timers this often.
constexpr Duration poll_period = 200us;

/// How many reads or writes in a row may succeed at once before their goroutine gives way.
constexpr unsigned io_calls_per_turn = 64;

/// After a goroutine has run long, no other that is likely to goes out of turn for this long.
constexpr Duration time_for_ready_io = 2ms;
constexpr Duration longest_deferral = 3 * time_slice;

/// After one of a stampede, other work goes first for as long as that took, up to this.
constexpr Duration longest_pause_in_stampede = 1ms;

/// While there is other work too, the lobby has turns of at least this long, and the other work turns that are as long.
constexpr Duration lobby_turn_length = 1ms;

/// After a longer gap between polls, only the kernel knows how long a request has waited.
constexpr Duration longest_trusted_gap = 10ms;

constexpr int steal_rounds = 2;

/// A goroutine in the `next_` slot is usually about to run where its data is. A thief gives it this long.
constexpr Duration next_slot_grace = 3us;
/// One that was pushed out of that slot, and is alone in the queue, gets longer. It is usually the third of three that
/// share channels, which are several times slower once two CPUs take turns at them.
constexpr Duration displaced_grace = 20us;

/// A thief that has only seen work being handed on within a P stays a spinner, but sleeps this long. Were it to go
/// idle, the very next hand-over would spend a system call on waking it.
constexpr Duration spinner_nap = 50us;

}  // namespace

/// Returns false if the P has chores, which need the thread's own stack.
bool Processor::checkpoint() noexcept {
  if (is_simulated()) return false;
  const TimePoint previous = std::exchange(clock_, real_now());
  checkpoint_stride_ = clock_ - previous > poll_period ? 1 : std::min(2 * checkpoint_stride_, longest_stride);
  poll_due_ = poll_due_ || clock_ - last_poll_ >= poll_period;
  const bool goes_home = poll_due_ || sees_stampede() || clock_ >= lobby_turn_;
  ticks_to_checkpoint_.store(goes_home ? 0 : checkpoint_stride_, std::memory_order_relaxed);
  // Goroutines that only yield can keep the queue full, and would then never let another in.
  if (queue_.room() == 0 && !scheduler_.global_queue().empty()) spill();
  take_from_global(1);
  return !goes_home;
}

bool Processor::has_other_work() noexcept {
  if (!has_local_work()) take_from_global(1);
  if (has_local_work()) return true;
  return checkpoint_is_due() && (!checkpoint() || has_local_work());
}

bool Processor::charge_io() noexcept {
  if (++io_calls_ < io_calls_per_turn) return false;
  io_calls_ = 0;
  hurry();
  return true;
}

Goroutine* Processor::find_work() noexcept {
  if (preemption_requested()) {
    if (Director* simulation = director) return simulation->next(*this);
    preempt_.store(false, std::memory_order_relaxed);
    recover_from_long_run();
  }
  // A P that changes threads at every switch comes only this way.
  if (!poll_due_ && checkpoint_is_due()) checkpoint();
  for (bool was_idle = false; !scheduler_.stopping();) {
    Goroutine* goroutine = find_local();
    // A lone P has nobody to steal from, and polls as it goes to sleep.
    Theft theft = Theft::nothing_there;
    if (goroutine == nullptr && (!alone_ || scheduler_.has_work_for_later())) {
      poll(TimePoint::min());
      if (has_local_work() || !scheduler_.global_queue().empty()) continue;
      spinning_ = spinning_ || scheduler_.idle().try_start_spinning();
      if (spinning_) theft = steal();
      if (theft == Theft::succeeded) continue;
      goroutine = take_for_later(scheduler_.deferred(), deferred_turn_);
      if (goroutine == nullptr) goroutine = take_from_stampede();
      if (goroutine == nullptr) goroutine = take_from_lobby();
      if (goroutine == nullptr) goroutine = take_for_later(scheduler_.preempted(), preempted_turn_);
    }
    if (goroutine != nullptr) {
      if (std::exchange(spinning_, false)) scheduler_.idle().stop_spinning();
      if (was_idle) scheduler_.monitor().standby().on_work();
      return goroutine;
    }
    if (has_endings()) {
      was_idle |= await_endings();
    } else if (theft == Theft::too_fresh || !scheduler_.lobby().empty()) {
      poll(clock_ + spinner_nap);
    } else {
      idle(never);
      was_idle = true;
    }
  }
  return nullptr;
}

/// Goroutines that run long tend to come together, and each is known only once it has. So those that queued behind a
/// new one are deferred: they run one at a time, those furthest from it first, with ready I/O in between.
void Processor::recover_from_long_run() noexcept {
  const bool was_known = preempted_turn_ == never;
  ReadyList suspects;
  while (!was_known && !queue_.empty()) queue_.take_half(suspects);
  if (!suspects.empty()) {
    suspects.reverse();
    scheduler_.deferred().push(suspects);
    scheduler_.idle().announce_work();
  }
  clock_ = real_now();
  preempted_turn_ = std::max(preempted_turn_, clock_ + time_for_ready_io);
  stampede_turn_ = clock_ + time_for_ready_io;
  // A run in the lobby's own turn earns the other work a longer one than this.
  if (!lobby_has_run_) lobby_turn_ = std::max(lobby_turn_, clock_ + time_for_ready_io);
  poll_due_ = true;
}

Goroutine* Processor::find_local() noexcept {
  if (poll_due_) {
    // Goroutines that keep waking each other share a time slice, and it is over.
    if (counters_.slices.load(std::memory_order_relaxed) == slice_at_last_poll_) {
      if (Goroutine* inheritor = take_next()) push(*inheritor);
    }
    poll(TimePoint::min());
  }
  // Those that were preempted come last, so that a request waits for one slice and not for one of each. But when the
  // other work never ends, they get every second slice.
  if (preempted_turn_ == never || scheduler_.preempted().empty()) preempted_turn_ = clock_ + time_slice;
  if (deferred_turn_ == never || scheduler_.deferred().empty()) deferred_turn_ = clock_ + longest_deferral;
  if (clock_ >= deferred_turn_) {
    ReadyList overdue;
    scheduler_.deferred().take(SIZE_MAX, overdue);
    push_batch(overdue);
  }
  if (clock_ >= preempted_turn_) {
    if (Goroutine* goroutine = take_for_later(scheduler_.preempted(), preempted_turn_)) return goroutine;
  }
  if (stampede_turn_ == never) stampede_turn_ = clock_ + std::min(clock_ - stampede_began_, longest_pause_in_stampede);
  if (clock_ >= stampede_turn_) {
    if (Goroutine* goroutine = take_from_stampede()) return goroutine;
  }
  if (!has_local_work()) take_from_global(RunQueue::most_slots / 2);
  if (is_lobbys_turn()) {
    if (Goroutine* goroutine = take_from_lobby()) return goroutine;
  }
  return sees_stampede() ? pop_past_stampede() : pop_local();
}

/// Out of turn, the lobby gets the P only once a poll has found nothing. A new connection takes several polls, and
/// would otherwise wait for one of the lobby's requests before each.
bool Processor::is_lobbys_turn() noexcept {
  // Nobody has yet seen what the deferred ask for, and one may be a probe.
  if (scheduler_.lobby().empty() || !scheduler_.deferred().empty()) {
    lobby_turn_ = never;
    return false;
  }
  if (lobby_turn_ == never || !has_local_work()) caught_up_at_ = clock_;
  if (lobby_turn_ == never) lobby_turn_ = clock_ + lobby_turn_length;
  const Duration used = clock_ - lobby_turn_;
  if (used >= lobby_turn_length && std::exchange(lobby_has_run_, false)) {
    lobby_turn_ = clock_ + std::min(used, time_slice);
  }
  lobby_has_run_ = clock_ >= lobby_turn_;
  return lobby_has_run_;
}

Goroutine* Processor::take_from_lobby() noexcept {
  if (scheduler_.lobby().empty()) return nullptr;
  ReadyList refused;
  Parker* admitted = scheduler_.lobby().admit(has_local_work() ? clock_ - caught_up_at_ : Duration(), refused);
  push_batch(refused);
  if (admitted == nullptr) return pop_local();
  hurry();
  bump(counters_.slices);
  bump(counters_.ticks);
  return static_cast<Goroutine*>(admitted);
}

bool Processor::sees_stampede() const noexcept {
  return clock_ < scheduler_.stampede_ends().load(std::memory_order_relaxed);
}

/// A goroutine that blocks its thread costs the P about a millisecond. When many from one origin do, they get a queue
/// of their own, and whatever else is ready waits for one of them and not for all.
Goroutine* Processor::pop_past_stampede() noexcept {
  ReadyList set_aside;
  Goroutine* goroutine = nullptr;
  while ((goroutine = pop_local()) != nullptr && !goroutine->on_thread.load(std::memory_order_acquire) &&
         goroutine->pins == 0 && goroutine->origin().stampedes(clock_)) {
    set_aside.push(*goroutine);
  }
  if (!set_aside.empty()) {
    scheduler_.stampede().push(set_aside);
    scheduler_.idle().announce_work();
  }
  return goroutine;
}

Goroutine* Processor::take_from_stampede() noexcept {
  Goroutine* goroutine = take_for_later(scheduler_.stampede(), stampede_turn_);
  if (goroutine != nullptr) stampede_began_ = clock_;
  return goroutine;
}

/// `turn` is when the queue would have gone ahead of other work. It starts again once this goroutine has run.
Goroutine* Processor::take_for_later(GlobalQueue& queue, TimePoint& turn) noexcept {
  if (queue.empty()) return nullptr;
  ReadyList taken;
  queue.take(1, taken);
  if (taken.empty()) return nullptr;
  turn = never;
  bump(counters_.slices);
  bump(counters_.ticks);
  return pop_goroutine(taken);
}

void Processor::take_from_global(std::size_t most) noexcept {
  GlobalQueue& global = scheduler_.global_queue();
  if (global.empty()) return;
  const std::size_t fair_share = global.size() / scheduler_.procs() + 1;
  ReadyList taken;
  global.take(std::min({most, fair_share, std::size_t{queue_.room()}}), taken);
  push_batch(taken);
}

void Processor::poll(TimePoint until) noexcept {
  Woken woken;
  wait_for_events(until, woken);
  do_chores(woken);
}

void Processor::wait_for_events(TimePoint until, Woken& woken) noexcept {
  TimePoint next_timer = timers_.next();
  if (clock_is_fake()) [[unlikely]]
    next_timer = next_timer <= now() ? clock_ : never;
  plan_shedding();
  until = std::min({until, next_timer, next_trim_, next_shedding_});
  Duration timeout = Duration::zero();
  if (until == never) {
    timeout = Duration::max();
  } else if (until > clock_) {
    timeout = std::max(until - real_now(), Duration::zero());
  }
  poller_->poll(timeout, woken);
}

/// Timers come after I/O, so that bytes which beat a deadline are not reported as late.
void Processor::do_chores(Woken& woken) noexcept {
  clock_ = real_now();
  woken.ready.stamp_all({.moment = clock_, .is_late = clock_ - heard_until_ > longest_trusted_gap});
  if (const TimePoint previous = std::exchange(last_poll_, clock_); woken.is_all) heard_until_ = previous;
  // Behind a backlog they fire more slowly than goroutines run, or a million that are due together would all be queued
  // in front of the next request.
  const std::uint64_t ticks = counters_.ticks.load(std::memory_order_relaxed);
  const std::uint64_t ran = ticks - std::exchange(ticks_at_last_poll_, ticks);
  const std::size_t most_timers = scheduler_.global_queue().empty() ? SIZE_MAX : 1 + ran / 2;
  timers_.expire(clock_is_fake() ? now() : clock_, most_timers, woken.ready);
  if (!woken.bereft.empty() || has_endings()) take_endings(woken, ran);
  if (clock_ >= next_trim_) trim();
  if (clock_ >= next_shedding_) next_shedding_ = scheduler_.stacks().shedder().step(clock_);
  if (scheduler_.machines().lacks_spare()) scheduler_.machines().recruit();
  poll_due_ = false;
  slice_at_last_poll_ = counters_.slices.load(std::memory_order_relaxed);

  ReadyList own = keep_own(woken.ready, scheduler_);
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
      if (victim.was_displaced_.load(std::memory_order_relaxed) && victim.queue_.size() == 1 &&
          (round != steal_rounds || victim.switches_within(displaced_grace))) {
        if (round == steal_rounds) theft = Theft::too_fresh;
        continue;
      }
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

/// For a thief. It spins.
bool Processor::switches_within(Duration grace) const noexcept {
  const std::uint64_t ticks = counters_.ticks.load(std::memory_order_relaxed);
  for (const TimePoint limit = real_now() + grace; real_now() < limit; cpu_relax()) {
    if (counters_.ticks.load(std::memory_order_relaxed) != ticks) return true;
  }
  return false;
}

Processor::Theft Processor::steal_next(Processor& victim) noexcept {
  Goroutine* goroutine = victim.next_.load(std::memory_order_relaxed);
  if (goroutine == nullptr) return Theft::nothing_there;
  if (victim.switches_within(next_slot_grace) ||
      !victim.next_.compare_exchange_strong(goroutine, nullptr, std::memory_order_acquire)) {
    return Theft::too_fresh;
  }
  push(*goroutine);
  return Theft::succeeded;
}

void Processor::idle(TimePoint until) noexcept {
  IdleSet& idle_set = scheduler_.idle();
  idle_set.join(*this, spinning_);
  bool work_exists = !scheduler_.global_queue().empty() || scheduler_.has_work_for_later();
  for (std::size_t i = 0; i < scheduler_.procs(); ++i) work_exists |= scheduler_.processor(i).has_local_work();

  Woken woken;
  bump(counters_.naps);
  idle_.store(true, std::memory_order_release);
  if (!work_exists) {
    scheduler_.monitor().standby().on_rest();
    wait_for_events(until, woken);
  }
  idle_.store(false, std::memory_order_relaxed);
  spinning_ = idle_set.leave(*this);
  if (work_exists && !std::exchange(spinning_, true)) idle_set.start_spinning();
  if (!scheduler_.preempted().empty()) scheduler_.monitor().standby().on_work();  // one may hold a lock of malloc's
  if (!work_exists) do_chores(woken);
}

}  // namespace dunlin::detail
