#include <dunlin/core/semaphore.hpp>

#include <stdexcept>

#include "sync/wait.hpp"

namespace dunlin {

using detail::RuntimeCall;

namespace {

struct WeightedWaiter : detail::Waiter {
  std::size_t weight = 0;
};

}  // namespace

bool Semaphore::try_acquire(std::size_t weight) noexcept {
  std::size_t state = state_.load(std::memory_order_relaxed);
  while (state < contended && state >= weight) {
    if (state_.compare_exchange_weak(state, state - weight, std::memory_order_acquire)) return true;
  }
  return false;
}

void Semaphore::acquire(std::size_t weight) {
  if (const Result<> acquired = acquire(Context(), weight); !acquired)
    throw std::logic_error(acquired.error().message());
}

Result<> Semaphore::acquire(const Context& ctx, std::size_t weight) {
  DUNLIN_TRY(ctx.check());
  detail::offer_simulated_switch();
  if (try_acquire(weight)) return {};
  if (weight > capacity_)
    return fail(Errc::too_large,
                fmt::format("a Semaphore with a capacity of {} cannot grant {} at once", capacity_, weight));

  const RuntimeCall call(RuntimeCall::may_park);
  std::unique_lock lock(lock_);
  const std::size_t free = state_.fetch_or(contended, std::memory_order_acquire) & ~contended;
  if (waiters_.empty() && free >= weight) {
    state_.store(free - weight, std::memory_order_release);
    return {};
  }
  WeightedWaiter waiter;
  waiter.weight = weight;
  if (wait_as(waiter, waiters_, lock, call, detail::Activity::semaphore, ctx) == detail::Wake::ready) return {};

  // Those behind may have been waiting only for this one.
  detail::ReadyList woken;
  lock.lock();
  if (const std::size_t state = state_.load(std::memory_order_relaxed); state >= contended)
    grant(state & ~contended, woken);
  lock.unlock();
  ready(call, woken);
  return ctx.check();
}

// Whoever acquires it next may destroy it. So the weight is given back last, unless a waiter is still inside `acquire`.
void Semaphore::release(std::size_t weight) {
  for (;;) {
    std::size_t state = state_.load(std::memory_order_relaxed);
    check_release(state, weight);
    if (state >= contended ? release_to_waiters(weight)
                           : state_.compare_exchange_weak(state, state + weight, std::memory_order_release)) {
      return;
    }
  }
}

void Semaphore::check_release(std::size_t state, std::size_t weight) const {
  if (weight > capacity_ - (state & ~contended))
    throw std::logic_error("release of a Semaphore or an RWMutex that is not held");
}

/// Returns false, having given nothing back, if nobody was waiting after all.
bool Semaphore::release_to_waiters(std::size_t weight) {
  const RuntimeCall call;
  detail::ReadyList woken;
  std::unique_lock lock(lock_);
  if (waiters_.empty()) {
    state_.fetch_and(~contended, std::memory_order_relaxed);
    return false;
  }
  grant((state_.load(std::memory_order_relaxed) & ~contended) + weight, woken);
  lock.unlock();
  ready(call, woken);
  return true;
}

void Semaphore::grant(std::size_t free, detail::ReadyList& woken) noexcept {
  while (const auto* first = static_cast<WeightedWaiter*>(waiters_.front())) {
    if (first->weight > free) break;
    if (woken.claim(waiters_.pop_front()->parker)) free -= first->weight;
  }
  state_.store(waiters_.empty() ? free : free | contended, std::memory_order_release);
}

}  // namespace dunlin
