#include "sched/machine_pool.hpp"

#include <dunlin/detail/log.hpp>

#include <algorithm>
#include <thread>

#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration spare_lifetime = 2s;
constexpr Duration pause_without_thread = 1ms;
constexpr Duration pause_between_sweeps = 50us;

}  // namespace

Result<> MachinePool::try_hand_over(Processor& processor) {
  const std::scoped_lock lock(mutex_);
  Machine* spare = spares_.pop_front();
  if (spare == nullptr) return start_thread(&processor);
  spare->offer(processor);
  return {};
}

void MachinePool::hand_over(Processor& processor) noexcept {
  for (Result<> handed; !(handed = try_hand_over(processor)); std::this_thread::sleep_for(pause_without_thread)) {
    if (static LogLimit limit; limit.allow()) log("{}; a P waits for a thread", handed.error());
  }
}

Result<> MachinePool::start_thread(Processor* processor) {
  Machine& machine = *machines_.emplace_back(std::make_unique<Machine>(scheduler_, processor));
  if (const int error = pthread_create(&machine.thread_, nullptr, thread_main, &machine); error != 0) {
    machines_.pop_back();
    return fail(system_error(error).wrap("cannot start a thread"));
  }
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
  std::unique_lock lock(mutex_);
  if (scheduler_.stopping()) return false;
  spares_.push_front(machine);
  lock.unlock();
  const bool woken = machine.wakeup_.wait(now() + spare_lifetime);
  lock.lock();
  const bool chosen = !machine.linked();
  spares_.remove(machine);
  return woken || chosen;
}

void MachinePool::on_exit(Machine& machine) noexcept {
  threads_.fetch_sub(1, std::memory_order_relaxed);
  const std::scoped_lock lock(mutex_);
  if (machine.processor_ != nullptr) ++processors_returned_;
  // Each thread that retires joins the one before it, so at most one is ever left unjoined.
  if (!scheduler_.stopping()) join_exited();
  machine.exited_ = true;
}

void MachinePool::join_exited() noexcept {
  std::erase_if(machines_, [](const auto& machine) {
    if (machine->exited_) pthread_join(machine->thread_, nullptr);
    return machine->exited_;
  });
}

void MachinePool::stop(std::size_t processors) noexcept {
  while (!sweep(processors)) std::this_thread::sleep_for(pause_between_sweeps);
  const std::scoped_lock lock(mutex_);
  join_exited();
  for (const auto& machine : machines_) pthread_detach(machine->thread_);
}

/// Collects the Ps that will not be returned, and nudges the threads. Returns whether there is nothing left to wait
/// for.
bool MachinePool::sweep(std::size_t processors) noexcept {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < processors; ++i) {
    Processor& processor = scheduler_.processor(i);
    processor.request_preemption();
    processor.poller().wake();
    Machine* lessee = processor.lessee();
    if (lessee != nullptr && processor.reclaim(*lessee)) ++processors_returned_;
  }
  for (const auto& machine : machines_) {
    if (machine->offered_.exchange(nullptr, std::memory_order_acquire) != nullptr) ++processors_returned_;
    machine->wakeup_.set();
  }
  return processors_returned_ == processors &&
         std::ranges::all_of(machines_, [](const auto& machine) { return machine->exited_ || !machine->in_runtime(); });
}

}  // namespace dunlin::detail
