#include "sched/idle_set.hpp"

#include <mutex>

#include "sched/processor.hpp"

namespace dunlin::detail {

bool IdleSet::try_start_spinning() noexcept {
  const std::size_t busy = procs_ - asleep_.load(std::memory_order_relaxed);
  if (procs_ == 1 || 2 * spinning_.load(std::memory_order_relaxed) >= busy) return false;
  start_spinning();
  return true;
}

void IdleSet::stop_spinning() noexcept {
  spinning_.fetch_sub(1);
  announce_work();
}

void IdleSet::join(Processor& processor, bool was_spinning) noexcept {
  {
    const std::scoped_lock lock(lock_);
    sleepers_.push_back(&processor);
    asleep_.store(sleepers_.size(), std::memory_order_release);  // pairs with all_asleep
  }
  if (was_spinning) spinning_.fetch_sub(1);
  full_fence();  // pairs with announce_work
}

bool IdleSet::leave(Processor& processor) noexcept {
  const std::scoped_lock lock(lock_);
  const bool woken = std::erase(sleepers_, &processor) == 0;
  asleep_.store(sleepers_.size(), std::memory_order_relaxed);
  return woken;
}

void IdleSet::wake_one() noexcept {
  // Deciding under the lock means that the spinner which others count on always exists.
  std::unique_lock lock(lock_);
  std::size_t none = 0;
  if (sleepers_.empty() || !spinning_.compare_exchange_strong(none, 1)) return;
  const Processor* sleeper = sleepers_.back();
  sleepers_.pop_back();
  asleep_.store(sleepers_.size(), std::memory_order_relaxed);
  lock.unlock();
  sleeper->poller().wake();
}

}  // namespace dunlin::detail
