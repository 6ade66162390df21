#include "sched/machine_pool.hpp"

#include <algorithm>
#include <thread>

#include "base/clock.hpp"
#include "base/runtime_log.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration spare_lifetime = 2s;
constexpr Duration pause_between_sweeps = 50us;

}  // namespace

Result<> MachinePool::hand_over(Processor& processor) {
  const std::scoped_lock lock(mutex_);
  if (spares_.empty() && is_at_limit() && threads() >= scheduler_.procs()) report_limit();
  if (spares_.empty()) DUNLIN_TRY(start_spare());
  take_spare(*spares_.front()).offer(processor);
  return {};
}

bool MachinePool::hand_to_spare(Processor& processor, FunctionRef<bool()> take) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  lacks_spare_.store(spares_.empty(), std::memory_order_relaxed);
  if (spares_.empty() || !take()) return false;
  take_spare(*spares_.front()).offer(processor);
  return true;
}

bool MachinePool::pass_on(Processor& processor, Goroutine& goroutine, Hygiene hygiene) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto candidate = [&] {
    return hygiene == Hygiene::dirty || spares_.empty() ? spares_.front() : spares_.front()->list_previous;
  };
  if (scheduler_.stopping()) return false;
  if (candidate() == nullptr || candidate()->hygiene_ != hygiene) {
    if (hygiene == Hygiene::dirty) return false;
    // A dirty one makes room, so that the count stays the same however many are dirtied.
    if (candidate() != nullptr) take_spare(*candidate()).wakeup_.set();
    if (!start_spare()) return false;
  }
  Machine& machine = take_spare(*candidate());
  machine.chosen_ = &goroutine;
  machine.offer(processor);
  return true;
}

bool MachinePool::recruit(Limit limit) noexcept {
  const std::scoped_lock lock(mutex_);
  const bool was_missed = lacks_spare_.exchange(false, std::memory_order_relaxed);
  if (!spares_.empty() || scheduler_.stopping()) return true;
  if (is_at_limit() && limit == Limit::keep) return false;
  const Result<> started = start_spare();
  if (static LogLimit reports; !started && was_missed && reports.allow()) {
    log_from_runtime("{}; a goroutine that blocks or computes now holds up the others", started.error());
  }
  return started.has_value();
}

bool MachinePool::is_exhausted() noexcept {
  const std::scoped_lock lock(mutex_);
  const std::size_t busy = threads() - spare_count_;
  return busy > scheduler_.procs() && busy + 1 >= most_threads_;
}

void MachinePool::report_limit() noexcept {
  if (!limit_reports_.allow(10s)) return;
  log_from_runtime(
      "Options::max_threads ({}) is reached, so other work has to wait. A goroutine holds a thread while it blocks, "
      "computes, or waits with a lock or a thread_local in use. Send SIGQUIT to list the goroutines",
      most_threads_);
}

/// The dirty are at the front, and the clean at the back.
void MachinePool::list_as_spare(Machine& machine, Hygiene hygiene) noexcept {
  machine.hygiene_ = hygiene;
  hygiene == Hygiene::clean ? spares_.push_back(machine) : spares_.push_front(machine);
  ++spare_count_;
}

Machine& MachinePool::take_spare(Machine& machine) noexcept {
  spares_.remove(machine);
  --spare_count_;
  return machine;
}

std::vector<Machine*> MachinePool::machines() {
  const std::scoped_lock lock(mutex_);
  std::vector<Machine*> all(machines_.size());
  std::ranges::transform(machines_, all.begin(), [](const auto& machine) { return machine.get(); });
  return all;
}

Result<> MachinePool::start_spare() {
  if (unused_.empty()) unused_.push_back(*machines_.emplace_back(std::make_unique<Machine>(scheduler_)));
  Machine& machine = *unused_.front();
  if (const int error = pthread_create(&machine.thread_, nullptr, thread_main, &machine); error != 0) {
    return fail(system_error(error).wrap("cannot start a thread"));
  }
  unused_.remove(machine);
  machine.life_ = Machine::Life::running;
  list_as_spare(machine, machine.watches_thread_locals() ? Hygiene::clean : Hygiene::dirty);
  threads_.fetch_add(1, std::memory_order_relaxed);
  return {};
}

void* MachinePool::thread_main(void* argument) {
  Machine& machine = *static_cast<Machine*>(argument);
  pthread_setname_np(pthread_self(), "dunlin-m");
  machine.main();
  machine.scheduler_.machines().on_exit(machine);
  return nullptr;
}

bool MachinePool::wait_as_spare(Machine& machine) noexcept {
  const bool is_clean = machine.watches_thread_locals() && machine.thread_locals_.changed() == nullptr;
  std::unique_lock lock(mutex_);
  // A new thread is listed before it starts, and so may have been chosen already.
  if (machine.offered_.load(std::memory_order_relaxed) == nullptr && !machine.linked()) {
    list_as_spare(machine, is_clean ? Hygiene::clean : Hygiene::dirty);
  }
  for (bool timed_out = false; machine.linked();) {
    const bool is_the_last = spares_.front() == &machine && spares_.after(machine) == nullptr;
    if (scheduler_.stopping() || (timed_out && !is_the_last)) {
      take_spare(machine);
      return false;
    }
    lock.unlock();
    timed_out = !machine.wakeup_.wait(timed_out ? never : real_now() + spare_lifetime);
    lock.lock();
  }
  lock.unlock();
  recruit();
  return true;
}

void MachinePool::on_exit(Machine& machine) noexcept {
  threads_.fetch_sub(1, std::memory_order_relaxed);
  const std::scoped_lock lock(mutex_);
  if (machine.processor_ != nullptr) ++processors_returned_;
  // Each thread that retires joins those before it. One may still be in a `thread_local`'s destructor, waiting for a
  // lock.
  if (!scheduler_.stopping()) join_exited([](pthread_t thread) { return pthread_tryjoin_np(thread, nullptr); });
  machine.life_ = Machine::Life::exited;
  exited_.push_back(machine);
}

void MachinePool::join_exited(FunctionRef<int(pthread_t)> join) noexcept {
  for (Machine* next = exited_.front(); next != nullptr;) {
    Machine& machine = *std::exchange(next, exited_.after(*next));
    if (join(machine.thread_) != 0) continue;
    machine.life_ = Machine::Life::unused;
    exited_.remove(machine);
    unused_.push_back(machine);
  }
}

void MachinePool::stop(std::size_t processors) noexcept {
  while (!sweep(processors)) std::this_thread::sleep_for(pause_between_sweeps);
  const std::scoped_lock lock(mutex_);
  // A `thread_local`'s destructor may want a lock that an abandoned goroutine holds, and will never get it.
  const bool may_hang = std::ranges::any_of(machines_, [](const auto& machine) {
    return machine->life_ == Machine::Life::exited && machine->pinned_ != nullptr;
  });
  timespec end{};
  clock_gettime(CLOCK_REALTIME, &end);
  ++end.tv_sec;
  join_exited([&](pthread_t thread) {
    return may_hang ? pthread_timedjoin_np(thread, nullptr, &end) : pthread_join(thread, nullptr);
  });
  while (Machine* machine = exited_.pop_front()) pthread_detach(machine->thread_);
  for (const auto& machine : machines_) {
    if (machine->life_ == Machine::Life::running) pthread_detach(machine->thread_);
  }
}

/// Collects the Ps that will not be returned, and nudges the threads. Returns whether there is nothing left to wait
/// for.
bool MachinePool::sweep(std::size_t processors) noexcept {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < processors; ++i) {
    Processor& processor = scheduler_.processor(i);
    processor.request_preemption();
    processor.poller().wake();
    Machine* holder = processor.lease().holder();
    if (holder != nullptr && holder->retake(processor)) ++processors_returned_;
  }
  bool threads_are_out = true;
  for (const auto& machine : machines_) {
    if (machine->life_ == Machine::Life::running) {
      machine->wakeup_.set();
      threads_are_out &= !machine->in_runtime();
    } else if (machine->offered_.exchange(nullptr, std::memory_order_acquire) != nullptr) {
      ++processors_returned_;
    }
  }
  return threads_are_out && processors_returned_ == processors;
}

}  // namespace dunlin::detail
