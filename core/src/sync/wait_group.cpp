#include <dunlin/core/wait_group.hpp>

#include <stdexcept>

#include "sync/wait.hpp"

namespace dunlin {

using detail::RuntimeCall;

void WaitGroup::add(std::int64_t count) {
  std::int64_t seen = count_.load(std::memory_order_relaxed);
  while (seen + count > 0) {
    if (count_.compare_exchange_weak(seen, seen + count, std::memory_order_acq_rel)) return;
  }

  // Zero is reached, and looked for, only under the lock: a waiter may destroy the group as soon as it sees it.
  const RuntimeCall call;
  detail::ReadyList woken;
  std::unique_lock lock(lock_);
  do {
    if (seen + count < 0) seen = count_.load(std::memory_order_relaxed);
    if (seen + count < 0) throw std::logic_error("WaitGroup: done() was called more often than add()");
  } while (!count_.compare_exchange_weak(seen, seen + count, std::memory_order_acq_rel));
  if (seen + count == 0) wake_all(waiters_, woken);
  lock.unlock();
  ready(call, woken);
}

void WaitGroup::wait() {
  std::ignore = wait(Context());
}

Result<> WaitGroup::wait(const Context& ctx) {
  const RuntimeCall call(RuntimeCall::may_park);
  std::unique_lock lock(lock_);
  if (count_.load(std::memory_order_acquire) == 0) return {};
  return wait_in(waiters_, lock, call, detail::Activity::wait_group, ctx);
}

}  // namespace dunlin
