#include "sched/machine.hpp"

#include <dunlin/core/local.hpp>

#include <cstdlib>
#include <thread>

#include "base/director.hpp"
#include "base/held_locks.hpp"
#include "base/runtime_log.hpp"
#include "core/internal/hibernator.hpp"
#include "sched/overflow.hpp"
#include "sched/runtime_call.hpp"
#include "sched/scheduler.hpp"
#include "sched/wait_for_p.hpp"

namespace dunlin::detail {

// Signal handlers read it, so finding it must not allocate, even in a shared library.
// NOLINTNEXTLINE(misc-use-anonymous-namespace): its OwnThreadLocal is for the header
[[gnu::tls_model("initial-exec")]] static DUNLIN_THREAD_LOCAL(this_machine, Machine*);

namespace {

constexpr Duration pause_in_shortage = 1ms;

/// Whether `goroutine` can be entered without waiting for, or handing over to, another thread.
bool is_free(const Goroutine& goroutine) noexcept {
  return !goroutine.on_thread.load(std::memory_order_acquire) && goroutine.pins == 0;  // pairs with finish_switch
}

void check_canary(const Machine& machine, const Fiber& fiber) noexcept {
  if (fiber.stack.guard == Guard::canary && fiber.stack.canary_is_dead()) [[unlikely]] {
    report_overflow(machine, fiber.stack);
    std::abort();
  }
}

/// Runs the goroutine's function until it ends, or hibernates with a wait armed, and says whether it hibernates.
bool run_body(Goroutine& goroutine) noexcept {
  for (;;) {
    goroutine.machine->leave_runtime();
    Hibernator* hibernator = goroutine.scheduler.config().run_user_code(goroutine);
    if (hibernator == nullptr && goroutine.locals != nullptr) destroy_locals();
    goroutine.machine->end_user_code();
    if (!goroutine.machine->enter_runtime()) goroutine.machine->give_way();
    if (hibernator == nullptr) return false;
    RuntimeCall call;
    if (hibernator->hibernate(call)) return true;
    if (goroutine.machine->processor()->charge_io()) goroutine.machine->yield();
  }
}

}  // namespace

Machine::Machine(Scheduler& scheduler) noexcept
    : scheduler_(scheduler), barrier_(scheduler.barrier()), thread_locals_(scheduler.watched_thread_locals()) {}

void Machine::main() noexcept {
  if (!is_simulated()) badge_ = Badge::take(barrier_);
  this_machine.value = this;
  exceptions_ = &thread_exception_state();
  static constexpr unsigned always = 1;
  held_locks_ = &held_locks();
  reasons_for_care_ = watches_thread_locals() ? &always : held_locks_;
  thread_locals_.attach();
  home_.adopt_thread();
  probe_.attach();
  while (Goroutine* next = find_goroutine()) {
    begin(*next);
    at_home_.store(false, std::memory_order_relaxed);
    home_.switch_to(*next->fiber, this, *exceptions_);
    finish_switch();
    at_home_.store(true, std::memory_order_release);
  }
  probe_.detach();
  this_machine.value = nullptr;
  badge_.reset();
}

/// At home. Returns a goroutine with a stack, and with a P to run on; or null when the thread should end.
Goroutine* Machine::find_goroutine() noexcept {
  MachinePool& machines = scheduler_.machines();
  if (pinned_ != nullptr) return await_pinned();
  for (;;) {
    if (processor_ == nullptr && !(machines.wait_as_spare(*this) && take_offer())) return nullptr;
    Goroutine* next = chosen_ != nullptr ? std::exchange(chosen_, nullptr) : processor_->find_work();
    if (next == nullptr) return nullptr;
    spin_until([next] { return !next->on_thread.load(std::memory_order_acquire); });
    if (next->pins != 0) {
      resume_on_own_thread(*next);
    } else if (provide_stack(*next)) {
      return next;
    }
  }
}

/// Nothing else may run on this thread, so its P goes to another. Whoever takes the goroutine from a queue sends one
/// back.
Goroutine* Machine::await_pinned() noexcept {
  const auto counted = scheduler_.machines().count_as_pinned();
  while (processor_ != nullptr) {
    const Result<> handed = scheduler_.machines().hand_over(*processor_);
    if (handed) {
      processor_ = nullptr;
      break;
    }
    tenure_.store(Tenure::kept, std::memory_order_release);
    if (static LogLimit limit; limit.allow())
      log_from_runtime("{}; only goroutines that have a thread can run", handed.error());
    Goroutine* next = processor_->find_work();
    if (next == nullptr) return nullptr;
    spin_until([next] { return !next->on_thread.load(std::memory_order_acquire); });
    if (next == pinned_) {
      tenure_.store(Tenure::none, std::memory_order_relaxed);
      return std::exchange(pinned_, nullptr);
    }
    next->pins != 0 ? resume_on_own_thread(*next) : postpone(*next);
  }
  tenure_.store(Tenure::none, std::memory_order_release);
  while (!take_offer()) {
    if (scheduler_.stopping()) return nullptr;
    wakeup_.wait();
  }
  return std::exchange(pinned_, nullptr);
}

/// Sends this thread's P to that of a pinned goroutine; unless that one could not give its own away, since a thread
/// with two Ps would leave one untended.
void Machine::resume_on_own_thread(Goroutine& goroutine) noexcept {
  Machine& owner = *goroutine.machine;
  spin_until([&] { return owner.tenure_.load(std::memory_order_acquire) != Tenure::ending; });
  if (owner.tenure_.load(std::memory_order_acquire) == Tenure::kept) return postpone(goroutine);
  owner.offer(*std::exchange(processor_, nullptr));
}

/// For a goroutine that lacks a stack or a thread. Those that have them run first, and may give one back.
void Machine::postpone(Goroutine& goroutine) noexcept {
  scheduler_.global_queue().push(goroutine);
  scheduler_.idle().announce_work();
  if (!processor_->has_local_work()) std::this_thread::sleep_for(pause_in_shortage);
  processor_->request_preemption();
}

bool Machine::take_offer() noexcept {
  Processor* offered = offered_.exchange(nullptr, std::memory_order_acquire);  // pairs with offer
  if (offered == nullptr) return false;
  processor_ = offered;
  processor_->cpu_meter().pass_to(probe_);
  bump(offers_);
  return true;
}

bool Machine::provide_stack(Goroutine& goroutine) noexcept {
  if (goroutine.fiber == nullptr) goroutine.fiber = processor_->cached_fiber(goroutine);
  if (goroutine.fiber == nullptr) goroutine.fiber = scheduler_.stacks().get(goroutine.stack_class);
  if (goroutine.fiber != nullptr) return true;

  if (static LogLimit limit; limit.allow())
    relay_message(
        "no address space for another stack, so goroutines wait for one; raise ulimit -v, or lower "
        "Options::stack_size");
  postpone(goroutine);
  return false;
}

void Machine::begin(Goroutine& goroutine) noexcept {
  goroutine.on_thread.store(true, std::memory_order_relaxed);
  goroutine.activity.store(Activity::runnable, std::memory_order_relaxed);
  goroutine.machine = this;
  goroutine_ = &goroutine;
  goroutine_id_.store(goroutine.id.load(std::memory_order_relaxed), std::memory_order_relaxed);
  site_.store(goroutine.site.load(std::memory_order_relaxed), std::memory_order_relaxed);
  route_.store(goroutine.route, std::memory_order_release);  // pairs with culprit, which reads the route's name
  started_for_.store(goroutine.started_for, std::memory_order_release);
  fiber_.store(goroutine.fiber, std::memory_order_relaxed);
  note_in_timeline(TimelineEvent::Kind::begin, left_);
}

/// Switches to `next` if that is simple, and otherwise home. Returns the M on which `from` is resumed.
Machine& Machine::jump(Fiber& from, Goroutine* next) noexcept {
  check_canary(*this, from);
  Fiber* target = nullptr;
  if (next != nullptr && is_free(*next)) {
    if (next->fiber == nullptr) next->fiber = processor_->cached_fiber(*next);
    target = next->fiber;
  }
  if (target != nullptr) {
    begin(*next);
  } else {
    target = &home_;
    chosen_ = next;
    goroutine_ = nullptr;
    note_in_timeline(TimelineEvent::Kind::stop, left_);
  }
  auto& machine = *static_cast<Machine*>(from.switch_to(*target, this, *exceptions_));
  machine.finish_switch();
  return machine;
}

void Machine::finish_switch() noexcept {
  if (left_ != nullptr) std::exchange(left_, nullptr)->on_thread.store(false, std::memory_order_release);
  if (spent_ != nullptr) processor_->recycle(*std::exchange(spent_, nullptr));
}

void Machine::suspend() noexcept {
  if ((*reasons_for_care_ | goroutine_->pins) != 0) [[unlikely]]
    return suspend_with_care();
  switch_away();
}

void Machine::go_home() noexcept {
  Goroutine& self = *goroutine_;
  if (self.pins != 0) {
    pinned_ = &self;
    tenure_.store(Tenure::ending, std::memory_order_relaxed);  // published by finish_switch
  }
  left_ = &self;
  jump(*self.fiber, nullptr);
}

void Machine::yield() noexcept {
  if (!processor_->has_other_work()) return;
  const WaitForP waiting(*goroutine_);
  processor_->push(*goroutine_);
  suspend();
}

void Machine::give_way() noexcept {
  if (Director* simulation = director; simulation != nullptr && processor_ != nullptr) {
    if (goroutine_->pins != 0 || holds_locks() || !simulation->wants_switch()) return;
    processor_->push(*goroutine_);
    return go_home();
  }
  // With no other thread to take the P, a goroutine that must keep this one goes on.
  if (processor_ != nullptr && goroutine_->pins != 0 && !scheduler_.stopping() && !scheduler_.machines().recruit())
    return;
  const WaitForP waiting(*goroutine_);
  if (processor_ != nullptr) {
    scheduler_.add_preempted(*goroutine_);
  } else {
    scheduler_.inject(*goroutine_);
  }
  go_home();
}

void Machine::fiber_main(Fiber& fiber, void* message) {
  auto* machine = static_cast<Machine*>(message);
  machine->finish_switch();
  for (;;) {
    Goroutine& goroutine = *machine->goroutine_;
    const bool hibernates = run_body(goroutine);
    machine = goroutine.machine;
    Processor& processor = *machine->processor_;
    goroutine.fiber = nullptr;
    if (hibernates) {
      goroutine.on_thread.store(false, std::memory_order_release);
    } else {
      processor.recycle(goroutine);
    }

    Goroutine* next = processor.next_at_hand();
    if (next != nullptr && is_free(*next) && next->fiber == nullptr && StackClasses::suits(fiber, next->stack_class)) {
      check_canary(*machine, fiber);
      next->fiber = &fiber;
      machine->begin(*next);
    } else {
      machine->spent_ = &fiber;
      machine = &machine->jump(fiber, next);
    }
  }
}

}  // namespace dunlin::detail
