// A P's queues and caches. How it looks for work is in find_work.cpp.
#include "sched/processor.hpp"

#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/simulated.hpp>

#include "base/clock.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t most_spare_records = 1024;
constexpr std::uint32_t slots_when_shuffled = 4;
constexpr Duration trim_period = 200ms;

}  // namespace

Processor::Processor(Scheduler& scheduler, std::size_t index, std::unique_ptr<Netpoller> poller)
    : queue_(scheduler.config().shuffle_seed ? slots_when_shuffled : RunQueue::most_slots),
      scheduler_(scheduler),
      index_(index),
      alone_(scheduler.procs() == 1),
      shuffled_(scheduler.config().shuffle_seed.has_value()),
      clock_(real_now()),
      last_poll_(clock_),
      random_(scheduler.config().shuffle_seed.value_or(0) * scheduler.procs() + index + 1),
      full_fibers_(scheduler.stacks()[StackClasses::full]),
      small_fibers_(scheduler.stacks()[StackClasses::crowd]),
      poller_(std::move(poller)),
      timers_(scheduler.timer_heaps(), index) {
  spare_records_.reserve(most_spare_records);
  preempt_ = is_simulated();
}

void Processor::close_poller(ReadyList& woken) noexcept {
  woken.append(bereft_);
  poller_->flush(woken);
  poller_.reset();
}

void Processor::push_next(Goroutine& goroutine) noexcept {
  if (shuffled_ && push_anywhere(goroutine)) [[unlikely]] {
    // It is queued.
  } else if (next_.load(std::memory_order_relaxed) == nullptr) {
    next_.store(&goroutine, std::memory_order_release);  // pairs with steal_next
  } else if (Goroutine* displaced = next_.exchange(&goroutine, std::memory_order_acq_rel)) {
    push(*displaced);
    was_displaced_.store(true, std::memory_order_relaxed);
  }
  if (!alone_) scheduler_.idle().announce_work();
}

/// For tests, so that no order can be relied on. Returns false to leave the goroutine to its usual place.
bool Processor::push_anywhere(Goroutine& goroutine) noexcept {
  constexpr unsigned pushes_per_preemption = 64;
  if (random_() % pushes_per_preemption == 0) request_preemption();
  switch (random_() % 3) {
    case 0: push(goroutine); return true;
    case 1: scheduler_.global_queue().push(goroutine); return true;
    default: return false;
  }
}

void Processor::push(Goroutine& goroutine) noexcept {
  was_displaced_.store(false, std::memory_order_relaxed);
  while (!queue_.push(goroutine)) spill();
}

/// Half goes at once, so that the global lock is taken seldom.
void Processor::spill() noexcept {
  ReadyList spilled;
  queue_.take_half(spilled);
  scheduler_.global_queue().push(spilled);
}

void Processor::push_batch(ReadyList& goroutines) noexcept {
  if (goroutines.empty()) return;
  const bool more_than_one = goroutines.size() > 1 || has_local_work();
  for (std::size_t room = queue_.room(); room > 0 && !goroutines.empty(); --room) {
    Goroutine& goroutine = *pop_goroutine(goroutines);
    // While it waited its stack left the cache, and these misses overlap.
    if (!goroutine.on_thread.load(std::memory_order_acquire) && goroutine.fiber != nullptr) goroutine.fiber->prefetch();
    push(goroutine);
  }
  if (!goroutines.empty()) scheduler_.global_queue().push(goroutines);
  if (more_than_one) scheduler_.idle().announce_work();
}

void Processor::hand_in_queued(std::vector<Goroutine*>& goroutines) {
  do {
    take_from_global(RunQueue::most_slots);
    while (Goroutine* goroutine = pop_local()) goroutines.push_back(goroutine);
  } while (!scheduler_.global_queue().empty());
  io_calls_ = 0;
  hurry();
}

void Processor::restart_ids() noexcept {
  next_id_ = 0;
  scheduler_.restart_ids();
}

Goroutine& Processor::new_goroutine() {
  if (spare_records_.empty()) return adopt(Registry::allocate(scheduler_));
  Goroutine& goroutine = *spare_records_.back();
  spare_records_.pop_back();
  return christen(goroutine);
}

Goroutine& Processor::adopt(Registry::Record record) noexcept {
  if (records_freed_ != 0) --records_freed_;
  return christen(scheduler_.registry().add(std::move(record), index_));
}

Goroutine& Processor::christen(Goroutine& goroutine) noexcept {
  if (next_id_ % Scheduler::id_batch == 0) next_id_ = scheduler_.reserve_ids();
  goroutine.id.store(++next_id_, std::memory_order_relaxed);
  goroutine.born.store(to_birthday(clock_), std::memory_order_relaxed);
  bump(counters_.spawned);
  return goroutine;
}

void Processor::recycle(Goroutine& goroutine) noexcept {
  goroutine.unschedule(timers_);
  goroutine.pins = 0;
  goroutine.activity.store(Activity::dead, std::memory_order_relaxed);
  goroutine.on_thread.store(false, std::memory_order_relaxed);
  if (!goroutine.hibernates && spare_records_.size() < most_spare_records) {
    spare_records_.push_back(&goroutine);
  } else {
    scheduler_.registry().destroy(goroutine);
    ++records_freed_;
  }
  bump(counters_.finished);
}

void Processor::recycle(Fiber& fiber) noexcept {
  (fiber.stack_class == StackClasses::crowd ? small_fibers_ : full_fibers_).put(fiber);
  if (next_trim_ == never) next_trim_ = clock_ + trim_period;
}

/// Any goroutine that has run may have run deep.
void Processor::plan_shedding() noexcept {
  const std::uint64_t ticks = counters_.ticks.load(std::memory_order_relaxed);
  if (next_shedding_ != never || ticks == ticks_at_last_shedding_) return;
  ticks_at_last_shedding_ = ticks;
  next_shedding_ = clock_ + StackShedder::period;
}

void Processor::trim() noexcept {
  full_fibers_.trim();
  small_fibers_.trim();
  // What is left of a crowd is scattered, and each record or buffer would keep a page of the heap.
  if (records_freed_ != 0 && records_freed_ + spare_records_.size() > most_spare_records) {
    records_freed_ = 0;
    for (Goroutine* record : spare_records_) scheduler_.registry().destroy(*record);
    spare_records_.clear();
    Buffer::trim_cache();
    HeapTrimmer::trim_own_arena();
  }
  next_trim_ = scheduler_.trim(clock_, trim_period);
}

}  // namespace dunlin::detail
