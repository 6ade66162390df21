// Parking under a Context.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/wait_queue.hpp>

#include <mutex>

#include "sched/park.hpp"
#include "sync/cancel_node.hpp"

namespace dunlin::detail {

/// Starts a wait that ends at the context's deadline.
inline Parker& arm(const RuntimeCall& call, Activity reason, const Context& ctx) noexcept {
  return arm(call, reason, ContextAccess::deadline(ctx));
}

/// Parks, and lets the context's cancellation end the wait too.
Wake park(const RuntimeCall& call, Parker& parker, const Context& ctx) noexcept;

/// Success for `Wake::ready`, and otherwise the error of the context that ended the wait.
inline Result<> to_result(Wake wake, const Context& ctx) noexcept {
  return wake == Wake::ready ? Result<>() : ctx.check();
}

/// Waits at the back of `queue` until `wake_first` or `wake_all` picks the caller, or the context ends.
/// `lock` guards the queue; it is held on entry, and not on return.
Result<> wait_in(WaitQueue& queue, std::unique_lock<SpinLock>& lock, const RuntimeCall& call, Activity reason,
                 const Context& ctx) noexcept;

enum class Place : bool { back, front };

/// As `wait_in`, with a Waiter that tells its waker more. One that has waited before may go back to the front.
Wake wait_as(Waiter& waiter, WaitQueue& queue, std::unique_lock<SpinLock>& lock, const RuntimeCall& call,
             Activity reason, const Context& ctx, Place place = Place::back) noexcept;

/// Claims the first waiter that a deadline, a cancellation or another queue has not. The queue must be locked.
inline Waiter* claim_first(WaitQueue& queue) noexcept {
  while (Waiter* waiter = queue.pop_front()) {
    if (waiter->parker->claim(Wake::ready)) return waiter;
  }
  return nullptr;
}

/// Says whether there was one.
inline bool wake_first(WaitQueue& queue, ReadyList& woken) noexcept {
  const Waiter* waiter = claim_first(queue);
  if (waiter != nullptr) woken.push(*waiter->parker);
  return waiter != nullptr;
}

inline void wake_all(WaitQueue& queue, ReadyList& woken) noexcept {
  while (wake_first(queue, woken)) {
  }
}

}  // namespace dunlin::detail
