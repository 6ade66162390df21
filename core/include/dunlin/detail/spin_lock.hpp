#pragma once

#include <atomic>

namespace dunlin::detail {

/// Guards a few instructions. It is taken only inside a RuntimeCall, where a thread is never suspended, and is never
/// held across a switch. `unlock` is one store, so whoever takes the lock next may destroy it.
class SpinLock {
 public:
  void lock() noexcept {
    if (locked_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      lock_contended();
  }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

 private:
  void lock_contended() noexcept;

  std::atomic<bool> locked_{false};
};

}  // namespace dunlin::detail
