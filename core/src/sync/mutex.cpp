#include <dunlin/core/mutex.hpp>

#include <stdexcept>

#include "sync/wait.hpp"

namespace dunlin {

using detail::RuntimeCall;

namespace {

constexpr Duration starvation_threshold = 1ms;

/// A holder on another P is usually about to let go.
constexpr int spins_before_parking = 30;

struct MutexWaiter : detail::Waiter {
  TimePoint since = now();
  bool handed_the_lock = false;
};

}  // namespace

Result<> Mutex::lock_contended(const Context& ctx) {
  detail::offer_simulated_switch();
  for (int spins = 0; spins < spins_before_parking && state_.load(std::memory_order_relaxed) == locked; ++spins) {
    detail::cpu_relax();
  }
  if (try_lock()) return {};

  const RuntimeCall call(RuntimeCall::may_park);
  MutexWaiter waiter;
  for (bool woken = false;; woken = true) {
    std::unique_lock lock(lock_);
    // In one step: take the lock if it is free, or else make sure that its holder will come to the queue.
    std::uint8_t state = state_.load(std::memory_order_relaxed);
    const auto changed = [&] {
      const int without_waking = woken ? state & ~waking : state;
      return static_cast<std::uint8_t>(without_waking | ((state & locked) != 0 ? contended : locked));
    };
    while (!state_.compare_exchange_weak(state, changed(), std::memory_order_acquire)) {
    }
    if ((state & locked) == 0) return {};

    if (woken && now() - waiter.since > starvation_threshold) starving_ = true;
    const auto place = woken ? detail::Place::front : detail::Place::back;
    DUNLIN_TRY(to_result(wait_as(waiter, waiters_, lock, call, detail::Activity::mutex, ctx, place), ctx));
    if (waiter.handed_the_lock) return {};
  }
}

// Whoever gets the lock next may destroy it. So `locked` is cleared last, unless a waiter is still inside `lock`.
void Mutex::unlock_contended() {
  for (;;) {
    std::uint8_t state = state_.load(std::memory_order_relaxed);
    if ((state & locked) == 0) throw std::logic_error("unlock of a Mutex that is not locked");
    if ((state & (contended | waking)) == contended) {
      if (wake_waiter()) return;
    } else if (state_.compare_exchange_weak(state, state & ~locked, std::memory_order_release)) {
      return;
    }
  }
}

/// Returns false, with the lock still held, if nobody was waiting after all.
bool Mutex::wake_waiter() {
  const RuntimeCall call;
  std::unique_lock lock(lock_);
  auto* waiter = static_cast<MutexWaiter*>(detail::claim_first(waiters_));
  const std::uint8_t others = waiters_.empty() ? 0 : contended;
  if (waiter == nullptr) {
    starving_ = false;
    state_.store(locked, std::memory_order_relaxed);
    return false;
  }
  waiter->handed_the_lock = starving_;
  state_.store((starving_ ? locked : waking) | others, std::memory_order_release);
  starving_ = starving_ && others != 0 && now() - waiter->since > starvation_threshold;
  lock.unlock();
  ready(call, *waiter->parker);
  return true;
}

Result<> Cond::unlock_and_wait(const Context& ctx, detail::FunctionRef<void()> unlock) {
  const RuntimeCall call(RuntimeCall::may_park);
  std::unique_lock lock(lock_);
  unlock();  // a notifier now waits for lock_, and so finds the caller in the queue
  return wait_in(waiters_, lock, call, detail::Activity::condition, ctx);
}

void Cond::notify_one() noexcept {
  const RuntimeCall call;
  std::unique_lock lock(lock_);
  const detail::Waiter* waiter = detail::claim_first(waiters_);
  lock.unlock();
  if (waiter != nullptr) ready(call, *waiter->parker);
}

void Cond::notify_all() noexcept {
  const RuntimeCall call;
  detail::ReadyList woken;
  std::unique_lock lock(lock_);
  wake_all(waiters_, woken);
  lock.unlock();
  ready(call, woken);
}

}  // namespace dunlin
