/// @file
/// Locks and a condition variable that suspend a goroutine without blocking its thread.
#pragma once

#include <dunlin/core/defer.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/detail/body.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/simulated.hpp>

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <tuple>

namespace dunlin {

/// A mutex for goroutines. Use it in place of `std::mutex`, with `std::scoped_lock` or `std::unique_lock`.
///
/// A goroutine that waits for a Mutex does not block its thread, and a goroutine may hold a Mutex while it waits for
/// something else. Plain threads may use a Mutex too. It is not recursive. One goroutine may unlock what another
/// locked.
///
/// A running goroutine may take the lock ahead of goroutines that are waiting, which is much faster. Once a goroutine
/// has waited for a millisecond, the lock passes to the waiters in order.
class Mutex {
 public:
  constexpr Mutex() noexcept = default;
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;
  ~Mutex() = default;

  /// Waits until the mutex is free, and locks it.
  void lock() {
    if (detail::is_simulated() || !try_lock()) [[unlikely]]
      std::ignore = lock_contended(Context());
  }

  /// Waits until the mutex is free, and locks it. Fails with the context's error, without the lock, if `ctx` is
  /// cancelled first.
  [[nodiscard]] Result<> lock(const Context& ctx) {
    DUNLIN_TRY(ctx.check());
    return !detail::is_simulated() && try_lock() ? Result<>() : lock_contended(ctx);
  }

  /// Locks the mutex and returns true if it is free. It never waits.
  [[nodiscard]] bool try_lock() noexcept { return (state_.fetch_or(locked, std::memory_order_acquire) & locked) == 0; }

  /// Unlocks the mutex. Panics if it is not locked.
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

/// A lock for many readers or one writer. Use it like a Mutex, and with `std::shared_lock` for reading.
///
/// Goroutines get the lock in the order in which they asked, so a waiting writer holds back later readers. A goroutine
/// that takes the read lock twice can therefore deadlock.
class RWMutex {
 public:
  /// Waits until nobody holds the lock, and takes it for writing.
  void lock() { shares_.acquire(all); }

  /// Waits for the write lock. Fails with the context's error, without the lock, if `ctx` is cancelled first.
  [[nodiscard]] Result<> lock(const Context& ctx) { return shares_.acquire(ctx, all); }

  /// Takes the write lock and returns true if that needs no waiting.
  [[nodiscard]] bool try_lock() noexcept { return shares_.try_acquire(all); }

  /// Releases the write lock. Panics if it is not held.
  void unlock() { shares_.release(all); }

  /// Waits until no writer holds the lock or is ahead in the queue, and takes the lock for reading.
  void lock_shared() { shares_.acquire(); }

  /// Waits for a read lock. Fails with the context's error, without the lock, if `ctx` is cancelled first.
  [[nodiscard]] Result<> lock_shared(const Context& ctx) { return shares_.acquire(ctx); }

  /// Takes a read lock and returns true if that needs no waiting.
  [[nodiscard]] bool try_lock_shared() noexcept { return shares_.try_acquire(); }

  /// Releases a read lock. Panics if the lock is not held.
  void unlock_shared() { shares_.release(); }

 private:
  static constexpr std::size_t all = std::size_t{1} << 40;

  Semaphore shares_{all};
};

/// A condition variable for goroutines. It works with a Mutex, an RWMutex, or a `std::unique_lock` of either. It has no
/// spurious wake-ups.
class Cond {
 public:
  constexpr Cond() noexcept = default;
  Cond(const Cond&) = delete;
  Cond& operator=(const Cond&) = delete;
  ~Cond() = default;

  /// Unlocks `lock`, waits for a notification, and locks `lock` again. Fails with the context's error if `ctx` is
  /// cancelled first. The caller holds the lock afterwards in both cases.
  template <class Lock>
  [[nodiscard]] Result<> wait(const Context& ctx, Lock& lock) {
    DUNLIN_TRY(ctx.check());
    Result<> notified = unlock_and_wait(ctx, [&] { lock.unlock(); });
    lock.lock();
    return notified;
  }

  /// Waits for notifications until `ready()` returns true. `ready` is called with the lock held. Fails with the
  /// context's error if `ctx` is cancelled first, and the caller then still holds the lock.
  template <class Lock, std::predicate Ready>
  [[nodiscard]] Result<> wait(const Context& ctx, Lock& lock, Ready ready) {
    while (!ready()) DUNLIN_TRY(wait(ctx, lock));
    return {};
  }

  /// Unlocks `lock`, waits for a notification, and locks `lock` again.
  template <class Lock>
  void wait(Lock& lock) {
    std::ignore = wait(Context(), lock);
  }

  /// Waits for notifications until `ready()` returns true. `ready` is called with the lock held.
  template <class Lock, std::predicate Ready>
  void wait(Lock& lock, Ready ready) {
    std::ignore = wait(Context(), lock, std::move(ready));
  }

  /// Wakes the goroutine that has waited longest, if there is one.
  void notify_one() noexcept;

  /// Wakes every goroutine that is waiting.
  void notify_all() noexcept;

 private:
  Result<> unlock_and_wait(const Context& ctx, detail::FunctionRef<void()> unlock);

  detail::SpinLock lock_;
  detail::WaitQueue waiters_;  // lock_
};

/// Runs a function only once, however many goroutines ask. If the function waits, no thread is held up, as one would be
/// in `std::call_once` or the initializer of a static local.
class Once {
 public:
  /// Runs `fn` if this is the first call. Other callers wait until `fn` has finished.
  ///
  /// If `fn` throws, the exception reaches the first caller, and later calls do not try again. `fn` must not return a
  /// Result, because only one caller would see it.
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
