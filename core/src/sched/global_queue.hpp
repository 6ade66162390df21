#pragma once

#include <atomic>
#include <mutex>

#include "base/cpu.hpp"
#include "base/parker.hpp"
#include "sched/goroutine.hpp"

namespace dunlin::detail {

/// What does not fit a RunQueue, and what is made runnable from outside any P.
class alignas(cache_line) GlobalQueue {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  void push(ReadyList& goroutines) noexcept {
    const std::scoped_lock lock(lock_);
    queue_.append(goroutines);
    size_.store(queue_.size(), std::memory_order_relaxed);
  }

  void push(Goroutine& goroutine) noexcept {
    ReadyList one;
    one.push(goroutine);
    push(one);
  }

  template <class Visit>
  void for_each(Visit visit) noexcept {
    const std::scoped_lock lock(lock_);
    for (std::size_t left = queue_.size(); left > 0; --left) {
      Parker& each = *queue_.pop();
      queue_.push(each);
      visit(static_cast<Goroutine&>(each));
    }
  }

  /// Fails if it is not there.
  bool remove(const Goroutine& goroutine) noexcept {
    const std::scoped_lock lock(lock_);
    const std::size_t before = queue_.size();
    for (std::size_t i = 0; i < before; ++i) {
      if (Parker* each = queue_.pop(); each != &goroutine) queue_.push(*each);
    }
    size_.store(queue_.size(), std::memory_order_relaxed);
    return queue_.size() != before;
  }

  /// Moves up to `most` to `taken`.
  void take(std::size_t most, ReadyList& taken) noexcept {
    const std::scoped_lock lock(lock_);
    for (; most > 0 && !queue_.empty(); --most) taken.push(*queue_.pop());
    size_.store(queue_.size(), std::memory_order_relaxed);
  }

 private:
  SpinLock lock_;
  ReadyList queue_;                   // lock_
  std::atomic<std::size_t> size_{0};  // written under lock_
};

}  // namespace dunlin::detail
