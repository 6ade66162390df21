#include "sched/monitor.hpp"

#include <sys/syscall.h>

#include "base/clock.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

/// A blocked thread is suspected at one look and confirmed at a quick second one, so it keeps its P for about 1 ms.
constexpr Duration look_period = 850us;
constexpr Duration second_look = 50us;

/// Those looks cost a busy server 1% of a CPU. So while goroutines come and go at least this often, and
/// none has held its thread lately, the looks are further apart. Only the first to do so then keeps its P longer.
constexpr Duration brisk_tick = 25us;
constexpr Duration calm_look_period = 4ms;
constexpr Duration time_to_calm_down = 1s;

/// While this many goroutines run between two looks, the monitor does not go on standby.
constexpr std::uint64_t ticks_of_a_busy_period = 8;

/// How often the threads that have lost their Ps are looked at, to see whether they have begun to compute.
constexpr Duration absentee_period = 4ms;
constexpr Duration period_per_absentee = 50us;
constexpr std::size_t most_absentees = std::size_t{1} << 16;

/// The signal comes at a tick of the kernel's that finds the thread in user code, and some ticks do not.
constexpr Duration patience_for_signal = 5ms;

constexpr Duration time_to_suspect_a_deadlock = 100ms;

/// A thread that the monitor itself keeps off the CPU looks the same, and so does one on a busy machine.
std::optional<Duration> time_if_stopped(const ThreadProbe& probe) noexcept {
  const Duration time = probe.cpu_time();
  return probe.cpu_time() == time ? std::optional(time) : std::nullopt;
}

}  // namespace

Monitor::Monitor(Scheduler& scheduler) noexcept
    : scheduler_(scheduler), standby_(scheduler.idle(), look_period), period_(look_period) {}

Result<> Monitor::start() {
  DUNLIN_TRY(standby_.open());
  watches_.resize(scheduler_.procs());
  absentees_.reserve(std::min(scheduler_.config().options.max_threads, most_absentees));
  const auto run = [](void* monitor) -> void* {
    static_cast<Monitor*>(monitor)->main();
    return nullptr;
  };
  pthread_t thread{};
  if (const int error = pthread_create(&thread, nullptr, run, this); error != 0) {
    return fail(system_error(error).wrap("cannot start a thread"));
  }
  thread_ = thread;
  return {};
}

void Monitor::join() noexcept {
  standby_.end();
  wakeup_.set();
  if (thread_) pthread_join(*thread_, nullptr);
  stalls_.join();
  standby_.close();
}

void Monitor::main() noexcept {
  pthread_setname_np(pthread_self(), "dunlin-monitor");
  for (std::uint64_t last_ticks = 0; !scheduler_.stopping();) {
    bool look_again = false;
    for (std::size_t i = 0; i < watches_.size(); ++i) look_again |= look_at(scheduler_.processor(i), watches_[i]);
    if (const TimePoint moment = real_now(); moment >= next_roll_call_) {
      std::erase_if(absentees_, [&](Absentee& absentee) { return !follow(absentee, moment); });
      next_roll_call_ = moment + absentee_period + period_per_absentee * absentees_.size();
    }

    const std::uint64_t ticks = scheduler_.total(&Processor::Counters::ticks);
    const std::uint64_t ran = ticks - std::exchange(last_ticks, ticks);
    if (ran < ticks_of_a_busy_period && standby_.sleep(absentees_.empty() ? never : next_roll_call_)) continue;
    const TimePoint moment = real_now();
    const bool is_calm = moment >= calm_from_ && ran >= static_cast<std::uint64_t>(period_ / brisk_tick);
    period_ = look_again ? second_look : is_calm ? calm_look_period : look_period;
    wakeup_.wait(moment + period_);
  }
}

/// Returns whether the P needs another look soon.
bool Monitor::look_at(Processor& processor, Watch& watch) noexcept {
  Machine* holder = processor.lease().holder();
  if (holder == nullptr || processor.is_idle()) {
    watch = {};
    return false;
  }
  processor.hurry();
  limit_slice(processor, *holder, watch);

  // The runtime blocks only on a lock, such as malloc's; and that matters if a suspended thread could be holding it.
  const bool in_runtime = holder->in_runtime();
  const bool may_be_stuck = !in_runtime || !scheduler_.preempted().empty();
  const std::optional<Duration> suspicion = std::exchange(watch.stopped_at, std::nullopt);
  const std::optional<Duration> stopped_at = may_be_stuck ? time_if_stopped(holder->probe()) : std::nullopt;
  if (!stopped_at) return false;
  if (stopped_at != suspicion) {
    watch.stopped_at = stopped_at;
    return !suspicion;
  }
  if (holder->probe().is_runnable()) return false;
  if (!in_runtime)
    return retake(processor, *holder, watch, Offence::blocking);  // those that block tend to come together
  scheduler_.preempted().for_each([](const Goroutine& goroutine) { goroutine.machine->reprieve(); });
  return false;
}

/// Time is counted on the thread's CPU clock, so that a goroutine is not blamed for a machine that is busy.
void Monitor::limit_slice(Processor& processor, Machine& holder, Watch& watch) noexcept {
  const std::uint64_t slices = processor.counters().slices.load(std::memory_order_relaxed);
  if (watch.holder != &holder || watch.slices != slices) {
    watch = {.holder = &holder, .slices = slices, .first_seen = real_now()};
    return;
  }
  const Duration cpu_time = holder.probe().cpu_time();
  if (!watch.slice_began) watch.slice_began = cpu_time - look_period;
  const Duration used = cpu_time - *watch.slice_began;
  if (used > 2 * look_period) calm_from_ = real_now() + time_to_calm_down;
  if (used >= time_slice) {
    processor.request_preemption();
    if (holder.in_runtime() ||
        (used >= time_slice + patience_for_signal && retake(processor, holder, watch, Offence::computing)))
      return;
    holder.suspend_soon();
  } else if (real_now() - watch.first_seen >= time_slice && !holder.in_runtime() && !holder.probe().is_runnable()) {
    retake(processor, holder, watch, Offence::blocking);  // over and over, and each time too briefly to be caught at it
  }
}

bool Monitor::retake(Processor& processor, Machine& holder, const Watch& watch, Offence offence) noexcept {
  const std::uint64_t offers = holder.offers();
  MachinePool& machines = scheduler_.machines();
  if (!machines.hand_to_spare(processor, [&] { return holder.retake(processor); })) {
    if (machines.lacks_spare() && machines.is_at_limit()) at_thread_limit(holder, watch);
    return false;
  }
  calm_from_ = real_now() + time_to_calm_down;
  const bool computes = offence == Offence::computing;
  if (computes) {
    scheduler_.count_preemption();
    holder.culprit().origin().suspect_long_runs(real_now());
    holder.suspend_soon();
  } else {
    bump(handoffs_);
    holder.probe().cancel_interrupt();
    Origin& origin = holder.culprit().origin();
    origin.note_block(real_now());
    if (origin.stampedes(real_now())) scheduler_.stampede_ends() = origin.stampedes_until.load();
  }
  if (absentees_.size() < absentees_.capacity()) {
    absentees_.push_back({.machine = &holder,
                          .offers = offers,
                          .user_time = holder.probe().user_time(),
                          .report_at = computes ? never : real_now() + StallReporter::threshold,
                          .interrupt_is_set = computes});
  }
  return true;
}

/// The thread may be waiting for a goroutine that needs this very P: in a futex most likely, but it could also be
/// polling for a lock whose holder is parked. The limit gives way to that.
void Monitor::at_thread_limit(const Machine& holder, const Watch& watch) noexcept {
  MachinePool& machines = scheduler_.machines();
  machines.report_limit();
  const std::optional<KernelWait> wait = holder.probe().kernel_wait();
  // It may have called the runtime since the look, and be waiting for a lock that the monitor itself has just held.
  if (holder.in_runtime() || holder.probe().kernel_wait() != wait) return;
  const bool is_stuck = real_now() - watch.first_seen >= time_to_suspect_a_deadlock;
  const bool may_wait_for_another = machines.pinned() != 0 || (!wait && !holder.probe().is_runnable());
  if ((wait && wait->call == SYS_futex) || (is_stuck && may_wait_for_another))
    machines.recruit(MachinePool::Limit::pass);
}

/// A thread that computes without a P must queue for one. But one that sleeps must have no interrupt set: a tick
/// could find it between two sleeps, and the signal cut the next one short. Returns false once it is back.
bool Monitor::follow(Absentee& absentee, TimePoint moment) noexcept {
  const Machine& machine = *absentee.machine;
  if (machine.in_runtime() || machine.offers() != absentee.offers) return false;

  const Duration user_time = machine.probe().user_time();
  if (std::exchange(absentee.user_time, user_time) != user_time) {
    machine.suspend_soon();
    absentee.interrupt_is_set = absentee.has_computed = true;
  } else if (absentee.interrupt_is_set && !machine.probe().is_runnable()) {
    machine.probe().cancel_interrupt();
    absentee.interrupt_is_set = false;
  }

  if (moment < absentee.report_at) return true;
  absentee.report_at = stalls_.consider(machine, absentee.has_computed) ? never : moment + StallReporter::threshold;
  return true;
}

}  // namespace dunlin::detail
