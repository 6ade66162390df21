// A P's runnable goroutines: a ring that its owner fills at the tail, and that anyone empties from the head.
//
// A taker reads slots first and then moves `head_` by compare-and-swap. If that fails, what it read may have been
// overwritten, and it starts again. The indexes only grow, so a successful swap proves that nothing was.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "base/parker.hpp"
#include "sched/goroutine.hpp"

namespace dunlin::detail {

class RunQueue {
 public:
  static constexpr std::uint32_t most_slots = 256;

  /// `capacity` is a power of two. Tests make it small, so that the queue spills and wraps all the time.
  explicit RunQueue(std::uint32_t capacity) noexcept : capacity_(capacity) {}

  [[nodiscard]] std::uint32_t size() const noexcept {
    const std::uint32_t head = head_.load(std::memory_order_acquire);
    return std::min(tail_.load(std::memory_order_acquire) - head, capacity_);
  }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::uint32_t room() const noexcept { return capacity_ - size(); }

  /// For the owner. Fails if the queue is full.
  [[nodiscard]] bool push(Goroutine& goroutine) noexcept {
    const std::uint32_t tail = tail_.load(std::memory_order_relaxed);
    // Acquire pairs with the takers' swaps: they have finished reading the slot that this overwrites.
    if (tail - head_.load(std::memory_order_acquire) == capacity_) return false;
    slot(tail).store(&goroutine, std::memory_order_relaxed);
    tail_.store(tail + 1, std::memory_order_release);  // pairs with take_half
    return true;
  }

  /// For the owner.
  Goroutine* pop() noexcept {
    std::uint32_t head = head_.load(std::memory_order_acquire);
    while (head != tail_.load(std::memory_order_relaxed)) {
      Goroutine* goroutine = slot(head).load(std::memory_order_relaxed);
      if (head_.compare_exchange_weak(head, head + 1, std::memory_order_acq_rel)) return goroutine;
    }
    return nullptr;
  }

  /// For an owner from whom nobody steals.
  Goroutine* pop_unrivalled() noexcept {
    const std::uint32_t head = head_.load(std::memory_order_relaxed);
    if (head == tail_.load(std::memory_order_relaxed)) return nullptr;
    head_.store(head + 1, std::memory_order_release);
    return slot(head).load(std::memory_order_relaxed);
  }

  /// Moves the older half, rounded up, to `taken`. For any thread.
  void take_half(ReadyList& taken) noexcept {
    std::array<Goroutine*, most_slots / 2> batch;
    for (;;) {
      std::uint32_t head = head_.load(std::memory_order_acquire);
      const std::uint32_t size = tail_.load(std::memory_order_acquire) - head;
      if (size == 0) return;
      if (size > capacity_) continue;  // the head moved between the two loads
      const std::uint32_t count = size - size / 2;
      for (std::uint32_t i = 0; i < count; ++i) batch[i] = slot(head + i).load(std::memory_order_relaxed);
      if (!head_.compare_exchange_strong(head, head + count, std::memory_order_acq_rel)) continue;
      for (std::uint32_t i = 0; i < count; ++i) taken.push(*batch[i]);
      return;
    }
  }

 private:
  std::atomic<Goroutine*>& slot(std::uint32_t index) noexcept { return slots_[index & (capacity_ - 1)]; }

  const std::uint32_t capacity_;
  std::atomic<std::uint32_t> head_{0};  // moved by every taker
  std::atomic<std::uint32_t> tail_{0};  // written by the owner
  std::array<std::atomic<Goroutine*>, most_slots> slots_{};
};

/// The next of a list that holds only goroutines, or null.
inline Goroutine* pop_goroutine(ReadyList& list) noexcept {
  return static_cast<Goroutine*>(list.pop());
}

}  // namespace dunlin::detail
