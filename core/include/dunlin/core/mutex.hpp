// Locks that park a goroutine, block a plain thread, and may be held across a park. They fit `std::scoped_lock`,
// `std::unique_lock` and `std::shared_lock`. None is recursive, and one goroutine may unlock what another locked.
#pragma once

#include <dunlin/core/defer.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/detail/body.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <tuple>

namespace dunlin {

/// A running goroutine may take it ahead of those who wait, which is much faster; but once one has waited for a
/// millisecond, it is handed from each to the next.
class Mutex {
 public:
  constexpr Mutex() noexcept = default;
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;
  ~Mutex() = default;

  void lock() {
    if (!try_lock()) [[unlikely]]
      std::ignore = lock_contended(Context());
  }

  /// The same, or fails with the context's error.
  [[nodiscard]] Result<> lock(const Context& ctx) {
    DUNLIN_TRY(ctx.check());
    return try_lock() ? Result<>() : lock_contended(ctx);
  }

  [[nodiscard]] bool try_lock() noexcept { return (state_.fetch_or(locked, std::memory_order_acquire) & locked) == 0; }

  /// Panics if it is not locked.
  void unlock() {
    std::uint8_t state = locked;
    if (!state_.compare_exchange_strong(state, 0, std::memory_order_release)) [[unlikely]]
      unlock_contended();
  }

 private:
  enum State : std::uint8_t {
    locked = 1,
    contended = 2,  // there may be waiters; changed under lock_
    waking = 4,     // one of them has been woken to try, so no other need be; changed under lock_
  };

  Result<> lock_contended(const Context& ctx);
  void unlock_contended();
  bool wake_waiter();

  std::atomic<std::uint8_t> state_{0};
  detail::SpinLock lock_;
  bool starving_ = false;      // lock_
  detail::WaitQueue waiters_;  // lock_
};

/// Many readers or one writer, first come first served: a writer that waits holds back the readers who come after it.
/// So a goroutine must not take the read lock twice.
class RWMutex {
 public:
  void lock() { shares_.acquire(all); }
  [[nodiscard]] Result<> lock(const Context& ctx) { return shares_.acquire(ctx, all); }
  [[nodiscard]] bool try_lock() noexcept { return shares_.try_acquire(all); }
  void unlock() { shares_.release(all); }

  void lock_shared() { shares_.acquire(); }
  [[nodiscard]] Result<> lock_shared(const Context& ctx) { return shares_.acquire(ctx); }
  [[nodiscard]] bool try_lock_shared() noexcept { return shares_.try_acquire(); }
  void unlock_shared() { shares_.release(); }

 private:
  static constexpr std::size_t all = std::size_t{1} << 40;

  Semaphore shares_{all};
};

/// A condition variable, for any of the locks here or a `std::unique_lock` of one. It has no spurious wake-ups.
class Cond {
 public:
  constexpr Cond() noexcept = default;
  Cond(const Cond&) = delete;
  Cond& operator=(const Cond&) = delete;
  ~Cond() = default;

  /// Unlocks, parks until it is notified or the context ends, and locks again either way.
  template <class Lock>
  [[nodiscard]] Result<> wait(const Context& ctx, Lock& lock) {
    DUNLIN_TRY(ctx.check());
    Result<> notified = unlock_and_wait(ctx, [&] { lock.unlock(); });
    lock.lock();
    return notified;
  }

  template <class Lock, std::predicate Ready>
  [[nodiscard]] Result<> wait(const Context& ctx, Lock& lock, Ready ready) {
    while (!ready()) DUNLIN_TRY(wait(ctx, lock));
    return {};
  }

  template <class Lock>
  void wait(Lock& lock) {
    std::ignore = wait(Context(), lock);
  }

  template <class Lock, std::predicate Ready>
  void wait(Lock& lock, Ready ready) {
    std::ignore = wait(Context(), lock, std::move(ready));
  }

  /// Wakes the one that has waited longest.
  void notify_one() noexcept;
  void notify_all() noexcept;

 private:
  Result<> unlock_and_wait(const Context& ctx, detail::FunctionRef<void()> unlock);

  detail::SpinLock lock_;
  detail::WaitQueue waiters_;  // lock_
};

/// Unlike `std::call_once` and a static local, it lets the function park.
class Once {
 public:
  /// Runs `fn`, the first time. Other callers park until it has finished. As in Go, a throw counts as finishing.
  /// `fn` may not return a Result, which only one caller would see.
  template <detail::GoroutineFunction F>
  void call(F&& fn) {
    if (done_.load(std::memory_order_acquire)) return;
    const std::scoped_lock lock(mutex_);
    if (done_.load(std::memory_order_relaxed)) return;
    const Defer finish([this] { done_.store(true, std::memory_order_release); });
    std::forward<F>(fn)();
  }

 private:
  std::atomic<bool> done_{false};
  Mutex mutex_;
};

}  // namespace dunlin
