// Lets one thread skip a lock that it has had to itself for a long time. A locked instruction is most of what it costs
// to pass a value through a channel's buffer.
//
// Whoever takes the lock calls `claim`, which ends any other thread's privilege with a heavy fence (barrier.hpp):
//
//   the favourite   says that it is inside,    light fence,   looks whether it is still the favourite;
//   another         ends the privilege,        heavy fence,   waits until the favourite is not inside.
//
// That costs microseconds, so the privilege goes only to a thread that has saved more than that.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/barrier.hpp"

namespace dunlin::detail {

/// Stands for an M. Its memory is never freed, since a channel may outlive the runtime that last used it.
class alignas(cache_line) Badge {
 public:
  struct Return {
    void operator()(Badge* badge) const noexcept { badge->is_worn_.store(false, std::memory_order_release); }
  };
  using Worn = std::unique_ptr<Badge, Return>;

  /// Null if none is left, or there is no heavy fence.
  static Worn take(Barrier barrier) noexcept;

  /// For the M's signal handler, which must not suspend it meanwhile.
  [[nodiscard]] bool is_inside() const noexcept { return inside_.load(std::memory_order_relaxed) != nullptr; }

 private:
  friend class Bias;

  std::atomic<const void*> inside_{nullptr};  // written by its M
  std::atomic<bool> is_worn_{false};
};

/// A Badge that is passed to it must be that of the calling thread, or else null.
class Bias {
 public:
  /// Calls `work` in place of taking the lock, if the caller has the privilege. Otherwise it returns `refusal`.
  /// `work` must not wait, or call the runtime or user code.
  template <class Outcome>
  [[gnu::always_inline]] Outcome try_without_lock(Badge* badge, Outcome refusal, auto work) noexcept {
    if (badge == nullptr || !favours(badge)) return refusal;
    badge->inside_.store(this, std::memory_order_release);  // revoke may read this in place of the last null
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const Outcome outcome = favours(badge) ? work() : refusal;
    badge->inside_.store(nullptr, std::memory_order_release);  // pairs with revoke
    return outcome;
  }

  /// For whoever has just taken the lock.
  void claim(Badge* badge) noexcept {
    if (badge != last_) {
      if (!favours(nullptr)) revoke();
      last_ = badge;
      streak_ = 0;
    } else if (++streak_ == streak_of_a_favourite) {
      favourite_.store(badge, std::memory_order_relaxed);
    }
  }

 private:
  static constexpr std::uint32_t streak_of_a_favourite = 4096;

  [[nodiscard]] bool favours(const Badge* badge) const noexcept {
    return favourite_.load(std::memory_order_relaxed) == badge;
  }
  void revoke() noexcept;

  std::atomic<Badge*> favourite_{nullptr};  // written under the lock; null, or `last_`
  Badge* last_ = nullptr;                   // the lock
  std::uint32_t streak_ = 0;                // the lock
};

}  // namespace dunlin::detail
