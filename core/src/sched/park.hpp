// The one way to wait. Sleeps, locks, contexts and sockets are all built on it.
//
//   Parker& parker = arm(call, reason, deadline);   // under the lock of what is waited for
//   ...tell the wakers about it, and unlock...
//   Wake wake = park(call);
//
// A waker claims the Parker, which exactly one can, and passes it to `ready`. It may do so before the goroutine has
// left its stack: `Goroutine::on_thread` holds back whoever would run it. Go instead runs a callback after the switch
// to release the lock. That keeps the lock held across the switch, and needs a second atomic exchange (6 ns, as much
// as the switch) for each waker that does not share the lock, as timers and contexts do not.
//
// A plain thread waits in the same way, on a futex.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/hooks.hpp>

#include "base/parker.hpp"
#include "sched/runtime_call.hpp"

namespace dunlin::detail {

Parker& arm_thread(TimePoint deadline) noexcept;

/// Starts a wait. The caller must then `park`, unless it claims the Parker itself.
inline Parker& arm(const RuntimeCall& call, Activity reason, TimePoint deadline = never,
                   Urgency urgency = Urgency::prompt) noexcept {
  Goroutine* goroutine = call.goroutine();
  if (goroutine == nullptr) return arm_thread(deadline);
  goroutine->activity.store(reason, std::memory_order_relaxed);
  goroutine->arm(deadline);
  if (deadline != never) goroutine->schedule(deadline, urgency, call.processor().timers());
  return *goroutine;
}

/// Suspends the caller until its Parker has been claimed and made ready.
Wake park(const RuntimeCall& call) noexcept;

inline void run_before_park(Goroutine& goroutine) noexcept {
  if (goroutine.fiber->before_park != nullptr) [[unlikely]]
    (*std::exchange(goroutine.fiber->before_park, nullptr))();
}

/// Takes back a wait that was armed. Fails if a waker got there first, and then the caller must `park`.
[[nodiscard]] bool disarm(const RuntimeCall& call, Parker& parker, Wake wake) noexcept;

/// Lets a Parker that the caller has claimed run. It is next on the caller's P, where what it waited for is in cache.
void ready(const RuntimeCall& call, Parker& parker) noexcept;
void ready(const RuntimeCall& call, ReadyList& parkers) noexcept;

/// Returns the goroutines of `scheduler`, and makes the other Parkers ready.
[[nodiscard]] ReadyList keep_own(ReadyList& parkers, const Scheduler& scheduler) noexcept;

}  // namespace dunlin::detail
