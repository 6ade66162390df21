#include "base/bias.hpp"

#include <array>
#include <chrono>
#include <thread>

namespace dunlin::detail {

Badge::Worn Badge::take(Barrier barrier) noexcept {
  static constinit std::array<Badge, 1024> badges;  // only the pages that are used cost memory
  if (!barrier.is_asymmetric()) return nullptr;
  for (Badge& badge : badges) {
    if (!badge.is_worn_.load(std::memory_order_relaxed) && !badge.is_worn_.exchange(true, std::memory_order_acquire))
      return Worn(&badge);
  }
  return nullptr;
}

void Bias::revoke() noexcept {
  // If a seccomp filter has since refused the fence, every CPU takes a timer's interrupt within this, which is as good.
  constexpr std::chrono::milliseconds longest_tick(10);
  const Badge* favourite = favourite_.exchange(nullptr, std::memory_order_relaxed);
  if (!Barrier::interrupt_all()) std::this_thread::sleep_for(longest_tick);
  spin_until([&] { return favourite->inside_.load(std::memory_order_acquire) != this; });
}

}  // namespace dunlin::detail
