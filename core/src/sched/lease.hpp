// Who holds a P, and how it is taken from a thread that is busy in user code.
//
// A holder passes in and out of the runtime millions of times a second, and a retake is rare; so the holder's side has
// no locked instruction (base/barrier.hpp):
//
//   the holder    says that it is in the runtime,   light fence,   looks for a challenge;
//   the monitor   challenges,                       heavy fence,   looks whether the holder is in the runtime.
//
// At least one sees the other. Each then tries to end the challenge its own way, and the first to do so has the P.
// tests/models/lease.pml checks this.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/barrier.hpp"

namespace dunlin::detail {

class Machine;

class Lease {
 public:
  /// For whoever has the P: passes it to `holder`, which is in the runtime.
  void grant(Machine& holder) noexcept { word_.store(word_of(holder), std::memory_order_release); }

  /// For any thread. Null between a retake and the next grant.
  [[nodiscard]] Machine* holder() const noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a tagged pointer
    return reinterpret_cast<Machine*>(word_.load(std::memory_order_acquire) & ~challenged);
  }

  /// For an M that has said that it is in the runtime, and passed a light fence. Whether it still has the P.
  [[nodiscard]] bool defend(Machine& machine) noexcept {
    std::uintptr_t word = word_.load(std::memory_order_relaxed);
    if (word == word_of(machine)) [[likely]]
      return true;
    word = word_of(machine) | challenged;
    return word_.compare_exchange_strong(word, word_of(machine)) || word == word_of(machine);
  }

  /// For one thread at a time: takes the P, if `machine` has it and is in user code.
  [[nodiscard]] bool retake(Machine& machine, const std::atomic<bool>& in_runtime, Barrier barrier) noexcept {
    std::uintptr_t word = word_of(machine);
    if (!word_.compare_exchange_strong(word, word | challenged)) return false;
    const bool absent = barrier.heavy() && !in_runtime.load(std::memory_order_acquire);  // pairs with leave_runtime
    word |= challenged;
    return word_.compare_exchange_strong(word, absent ? 0 : word_of(machine)) && absent;
  }

 private:
  static constexpr std::uintptr_t challenged = 1;

  static std::uintptr_t word_of(Machine& machine) noexcept { return reinterpret_cast<std::uintptr_t>(&machine); }

  std::atomic<std::uintptr_t> word_{0};  // the holder, and `challenged`
};

}  // namespace dunlin::detail
