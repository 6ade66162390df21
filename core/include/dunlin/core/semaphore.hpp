/// @file
/// `Semaphore`: limiting how much of something is in use at once.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/spin_lock.hpp>
#include <dunlin/detail/wait_queue.hpp>

#include <algorithm>
#include <atomic>

namespace dunlin {

namespace detail {
class ReadyList;
}

/// Shares out a fixed number of units, such as places or bytes, among goroutines. Any thread may use it.
///
/// Callers are served in order, so a large request that is waiting holds back smaller requests behind it.
class Semaphore {
 public:
  /// Makes a semaphore with `capacity` units, all of them free.
  constexpr explicit Semaphore(std::size_t capacity) noexcept
      : capacity_(std::min(capacity, contended - 1)), state_(capacity_) {}
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() = default;

  /// Waits until `weight` units are free, and takes them. Panics if `weight` is more than the capacity.
  void acquire(std::size_t weight = 1);

  /// Waits until `weight` units are free, and takes them. Fails with the context's error if `ctx` is cancelled first,
  /// or with `Errc::too_large` if `weight` is more than the capacity. A call that fails takes nothing.
  [[nodiscard]] Result<> acquire(const Context& ctx, std::size_t weight = 1);

  /// Takes `weight` units and returns true if they are free and nobody is waiting. It never waits.
  [[nodiscard]] bool try_acquire(std::size_t weight = 1) noexcept;

  /// Gives `weight` units back. Panics if that is more than has been taken.
  void release(std::size_t weight = 1);

 private:
  static constexpr std::size_t contended = std::size_t{1} << 63;

  bool release_to_waiters(std::size_t weight);
  void grant(std::size_t free, detail::ReadyList& woken) noexcept;
  void check_release(std::size_t state, std::size_t weight) const;

  const std::size_t capacity_;
  // The units that are free. With the bit `contended` there may be waiters, and it changes only under lock_.
  std::atomic<std::size_t> state_;
  detail::SpinLock lock_;
  detail::WaitQueue waiters_;  // lock_
};

}  // namespace dunlin
