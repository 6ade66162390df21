#include "sync/wait.hpp"

#include <dunlin/core/go.hpp>

namespace dunlin {
namespace detail {

void CancelWaker::on_cancel(Cancellation& cancellation) noexcept {
  cancellation.woken.claim(parker, Wake::canceled);
}

Wake park(const RuntimeCall& call, Parker& parker, const Context& ctx) noexcept {
  CancelNode* scope = ContextAccess::scope(ctx);
  if (scope == nullptr) return park(call);
  CancelWaker waker;
  waker.parker = &parker;
  if (!scope->add(waker)) return disarm(call, parker, Wake::canceled) ? Wake::canceled : park(call);
  const Wake wake = park(call);
  if (wake != Wake::canceled) scope->remove(waker);
  return wake;
}

Result<> wait_in(WaitQueue& queue, std::unique_lock<SpinLock>& lock, const RuntimeCall& call, Activity reason,
                 const Context& ctx) noexcept {
  Waiter waiter;
  return to_result(wait_as(waiter, queue, lock, call, reason, ctx), ctx);
}

Wake wait_as(Waiter& waiter, WaitQueue& queue, std::unique_lock<SpinLock>& lock, const RuntimeCall& call,
             Activity reason, const Context& ctx, Place place) noexcept {
  waiter.parker = &arm(call, reason, ctx);
  if (place == Place::back) {
    queue.push_back(waiter);
  } else {
    queue.push_front(waiter);
  }
  lock.unlock();
  const Wake wake = park(call, *waiter.parker, ctx);
  if (wake != Wake::ready) {
    const std::scoped_lock relocked(*lock.mutex());
    queue.remove(waiter);
  }
  return wake;
}

Result<> sleep(const Context& ctx, Duration duration) {
  DUNLIN_TRY(ctx.check());
  if (duration <= Duration::zero()) return {};
  const TimePoint end = after(duration);
  const TimePoint deadline = ContextAccess::deadline(ctx);
  const RuntimeCall call(RuntimeCall::may_park);
  const Wake wake = park(call, arm(call, Activity::sleep, std::min(end, deadline)), ctx);
  return wake == Wake::timeout && end < deadline ? Result<>() : ctx.check();
}

}  // namespace detail

void Context::wait() const {
  const detail::RuntimeCall call(detail::RuntimeCall::may_park);
  if (!done()) park(call, arm(call, detail::Activity::context, *this), *this);
}

}  // namespace dunlin
