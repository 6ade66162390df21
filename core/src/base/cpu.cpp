#include "base/cpu.hpp"

#include <dunlin/detail/spin_lock.hpp>

namespace dunlin::detail {

void SpinLock::lock_contended() noexcept {
  spin_until([this] {
    return !locked_.load(std::memory_order_relaxed) && !locked_.exchange(true, std::memory_order_acquire);
  });
}

}  // namespace dunlin::detail
