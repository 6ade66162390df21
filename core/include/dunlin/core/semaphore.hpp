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

/// Shares out a fixed amount, first come first served: a large request that waits holds back smaller ones behind it.
/// Any thread may use it.
class Semaphore {
 public:
  constexpr explicit Semaphore(std::size_t capacity) noexcept
      : capacity_(std::min(capacity, contended - 1)), state_(capacity_) {}
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() = default;

  /// Parks until `weight` is free. Panics if that is more than the capacity.
  void acquire(std::size_t weight = 1);

  /// The same, or fails with `Errc::too_large` or the context's error, and then has taken nothing.
  [[nodiscard]] Result<> acquire(const Context& ctx, std::size_t weight = 1);

  [[nodiscard]] bool try_acquire(std::size_t weight = 1) noexcept;

  /// Panics if that is more than is held.
  void release(std::size_t weight = 1);

 private:
  static constexpr std::size_t contended = std::size_t{1} << 63;

  bool release_to_waiters(std::size_t weight);
  void grant(std::size_t free, detail::ReadyList& woken) noexcept;
  void check_release(std::size_t state, std::size_t weight) const;

  const std::size_t capacity_;
  std::atomic<std::size_t>
      state_;  // what is free; with `contended` there may be waiters, and it changes only under lock_
  detail::SpinLock lock_;
  detail::WaitQueue waiters_;  // lock_
};

}  // namespace dunlin
