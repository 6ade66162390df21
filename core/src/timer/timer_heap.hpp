// Deadlines. Each goroutine has one Timer, and each P a heap of them.
//
// A server moves a deadline on every request, and almost none is ever reached. So the heap is lazy: an entry is only a
// promise to look at its Parker no later than the deadline. Ending a wait does nothing to the heap, and nor does
// starting one that ends later. When an entry comes due, the Parker says whether to wake it, move it or drop it.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/parker.hpp"

namespace dunlin::detail {

class TimerHeap;

/// A Parker that can time out.
class Timer : public Parker {
 public:
  Timer() noexcept : Parker(Kind::goroutine) {}

  /// Makes sure that the wait that was just armed is woken at `deadline`. `local` is the heap of the caller's P.
  void schedule(TimePoint deadline, TimerHeap& local) noexcept;

  /// Leaves the heap. Afterwards nothing there refers to this Timer.
  void unschedule() noexcept {
    if (heap_ != nullptr) leave_heap();
  }

 private:
  friend class TimerHeap;

  void leave_heap() noexcept;

  std::uint32_t index_ = 0;            // the heap's lock
  TimerHeap* heap_ = nullptr;          // written by the waiter: the last heap that it joined
  std::atomic<TimePoint> due_{never};  // the heap's lock; never when it has no entry
};

/// A four-way heap. Only its P adds to it and expires it, so a sleeping P never has to be told of a new deadline.
class TimerHeap {
 public:
  /// No later than the earliest deadline.
  [[nodiscard]] TimePoint next() const noexcept { return next_.load(std::memory_order_relaxed); }

  /// Claims the Parkers whose deadlines have passed, up to a batch and up to `most`.
  void expire(TimePoint moment, std::size_t most, ReadyList& ready) noexcept;

 private:
  friend class Timer;

  struct Entry {
    TimePoint due;
    Timer* timer;
  };

  void insert(Timer& timer, TimePoint deadline);
  void remove(std::size_t index) noexcept;
  void sift(std::size_t index, Entry entry) noexcept;

  TimePoint clock_;  // its P's; the moment of the last call of expire
  SpinLock lock_;
  std::vector<Entry> entries_;          // lock_
  std::atomic<TimePoint> next_{never};  // written under lock_
};

}  // namespace dunlin::detail
