#include "sched/park.hpp"

#include <dunlin/core/local.hpp>
#include <dunlin/detail/hooks.hpp>

#include "base/clock.hpp"
#include "base/event.hpp"
#include "sched/incidents.hpp"
#include "sched/scheduler.hpp"
#include "sched/wait_for_p.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration fake_clock_poll = 200us;

struct ThreadParker : Parker {
  ThreadParker() noexcept : Parker(Kind::thread) {}

  Wake wait() noexcept {
    TimePoint deadline = sight().deadline;
    if (clock_is_fake() && deadline != never) [[unlikely]] {
      while (now() < deadline) {
        if (event.wait(real_now() + fake_clock_poll)) return wake();
      }
      deadline = TimePoint();
    }
    // Whoever claims it sets the event, and this thread must not go on before they have.
    if (!event.wait(deadline) && !claim(Wake::timeout)) event.wait();
    return wake();
  }

  Event event;
};

ThreadParker& thread_parker() noexcept {
  static constinit const PerThread<ThreadParker> parker;
  return *parker;
}

bool belongs_to(const Parker& parker, const Scheduler& scheduler) noexcept {
  return parker.kind() == Parker::Kind::goroutine && &static_cast<const Goroutine&>(parker).scheduler == &scheduler;
}

void ready_from_outside(Parker& parker) noexcept {
  if (parker.kind() == Parker::Kind::thread) {
    static_cast<ThreadParker&>(parker).event.set();
  } else {
    auto& goroutine = static_cast<Goroutine&>(parker);
    goroutine.scheduler.inject(goroutine);
  }
}

[[gnu::noinline]] void suspend_metered(Goroutine& goroutine) noexcept {
  goroutine.fiber->meter.pause(goroutine.machine);
  goroutine.machine->suspend();
  goroutine.fiber->meter.resume(goroutine.machine);
}

void suspend_parked(Goroutine& goroutine) noexcept {
  goroutine.fiber->meter.is_on() ? suspend_metered(goroutine) : goroutine.machine->suspend();
}

/// It is only as fine as the kernel's tick, and takes a quarter of the time of the exact clock.
Duration coarse_time() noexcept {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

[[gnu::noinline]] void suspend_timed(Goroutine& goroutine) noexcept {
  const Duration before = coarse_time();
  suspend_parked(goroutine);
  note_wait(*goroutine.fiber->note, coarse_time() - before);
}

}  // namespace

Parker& arm_thread(TimePoint deadline) noexcept {
  thread_parker().arm(deadline);
  return thread_parker();
}

Wake park(const RuntimeCall& call) noexcept {
  Goroutine* goroutine = call.goroutine();
  if (goroutine == nullptr) return thread_parker().wait();
  run_before_park(*goroutine);
  const bool is_timed = goroutine->fiber->note != nullptr && keeps_incidents.load(std::memory_order_relaxed);
  is_timed ? suspend_timed(*goroutine) : suspend_parked(*goroutine);
  if (goroutine->is_timed()) [[unlikely]]
    count_wait_since_wake(*goroutine);
  return goroutine->wake();
}

bool disarm(const RuntimeCall& call, Parker& parker, Wake wake) noexcept {
  if (!parker.claim(wake)) return false;
  if (call.goroutine() != nullptr) call.goroutine()->activity.store(Activity::runnable, std::memory_order_relaxed);
  return true;
}

void ready(const RuntimeCall& call, Parker& parker) noexcept {
  if (call.goroutine() != nullptr && belongs_to(parker, call.goroutine()->scheduler)) {
    call.processor().push_next(static_cast<Goroutine&>(parker));
  } else {
    ready_from_outside(parker);
  }
}

void ready(const RuntimeCall& call, ReadyList& parkers) noexcept {
  if (parkers.size() > 1 && call.goroutine() != nullptr) {
    ReadyList own = keep_own(parkers, call.goroutine()->scheduler);
    call.processor().push_batch(own);
    call.goroutine()->scheduler.idle().announce_work();  // this P is busy, so even one is more than it can run
  }
  while (Parker* parker = parkers.pop()) ready(call, *parker);
}

ReadyList keep_own(ReadyList& parkers, const Scheduler& scheduler) noexcept {
  ReadyList own;
  while (Parker* parker = parkers.pop()) {
    if (belongs_to(*parker, scheduler)) {
      own.push(*parker);
    } else {
      ready_from_outside(*parker);
    }
  }
  return own;
}

BeforePark::BeforePark(FunctionRef<void()> fn) noexcept : fn_(fn), fiber_(Machine::current()->goroutine()->fiber) {
  fiber_->before_park = this;
}

BeforePark::~BeforePark() {
  fiber_->before_park = nullptr;
}

}  // namespace dunlin::detail
