// Which Ps sleep, and when to wake one. This is Go's protocol.
//
// A P that is looking for work is *spinning*. New work wakes a sleeper only if no P spins, and the sleeper wakes as a
// spinner. A spinner that finds work wakes the next, so parallelism ramps up without a herd. No work is ever missed:
//
//   a producer    adds the work,                      full fence,   looks for sleepers and spinners;
//   a consumer    joins the sleepers, stops spinning, full fence,   looks at every queue once more.
//
// Whichever fence comes second sees what the other side wrote.
#pragma once

#include <dunlin/detail/spin_lock.hpp>

#include <atomic>
#include <cstddef>
#include <vector>

#include "base/cpu.hpp"

namespace dunlin::detail {

class Processor;

class alignas(cache_line) IdleSet {
 public:
  explicit IdleSet(std::size_t procs) : procs_(procs) { sleepers_.reserve(procs); }

  /// Call after adding work that another P could take.
  void announce_work() noexcept {
    full_fence();
    if (asleep_.load(std::memory_order_relaxed) != 0 && spinning_.load(std::memory_order_relaxed) == 0) wake_one();
  }

  /// Refuses once half of the busy Ps are spinning: more would only burn CPU.
  [[nodiscard]] bool try_start_spinning() noexcept;
  void start_spinning() noexcept { spinning_.fetch_add(1); }

  /// For a spinner that has found work. There may be more, so it wakes another.
  void stop_spinning() noexcept;

  /// The caller must look at every queue again before it sleeps.
  void join(Processor& processor, bool was_spinning) noexcept;

  /// Returns true if the P was woken, and so is now a spinner.
  [[nodiscard]] bool leave(Processor& processor) noexcept;

  [[nodiscard]] bool all_asleep() const noexcept { return asleep_.load() == procs_; }

 private:
  void wake_one() noexcept;

  const std::size_t procs_;
  std::atomic<std::size_t> spinning_{0};
  std::atomic<std::size_t> asleep_{0};  // written under lock_
  SpinLock lock_;
  std::vector<Processor*> sleepers_;  // lock_; the last has the warmest cache
};

}  // namespace dunlin::detail
