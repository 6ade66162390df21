// Deadlines. Each goroutine has one Timer, and each P a heap of them.
//
// A server moves a deadline on every request, and almost none is ever reached. So the heap is lazy: an entry is only a
// promise to look at its Parker no later than the deadline. Ending a wait does nothing to the heap, and nor does
// starting one that ends later. When an entry comes due, the Parker says whether to wake it, move it or drop it.
//
// A million idle connections may time out together. So such a wait is not ended when it comes due, but is left armed in
// a list of the *overdue*, which the P takes as it has time. A request that comes meanwhile wakes it as usual.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "base/parker.hpp"

namespace dunlin::detail {

class TimerHeap;

/// Whether anyone is kept waiting if a timeout comes late.
enum class Urgency : bool { can_wait, prompt };

/// A Parker that can time out.
class Timer : public Parker {
 public:
  Timer() noexcept : Parker(Kind::goroutine) {}

  // For both, `local` is the heap of the caller's P.

  /// Makes sure that the wait that was just armed is woken at `deadline`.
  inline void schedule(TimePoint deadline, Urgency urgency, TimerHeap& local) noexcept;

  /// Leaves its heap. Afterwards nothing there refers to this Timer.
  void unschedule(TimerHeap& local) noexcept {
    if (heap_ != no_heap) leave_heap(local);
  }

 private:
  friend class TimerHeap;

  static constexpr std::uint16_t no_heap = UINT16_MAX;
  /// As `due_`, it is after every deadline that matters, so a new wait takes the Timer out of that list.
  static constexpr TimePoint overdue = never - Duration(1);

  void join_heap(TimePoint deadline, TimerHeap& local) noexcept;
  void leave_heap(TimerHeap& local) noexcept;

  std::atomic<Urgency> urgency_{Urgency::prompt};  // written by the waiter
  std::uint16_t heap_ = no_heap;                   // written by the waiter: the last heap that it joined
  std::uint32_t index_ = 0;                        // the heap's lock
  std::atomic<TimePoint> due_{never};              // the heap's lock; never when it has no entry
};

/// A four-way heap. Only its P adds to it and expires it, so a sleeping P never has to be told of a new deadline.
class TimerHeap {
 public:
  /// `family` has a place for each heap of the runtime, and this takes the one at `number`.
  TimerHeap(std::span<TimerHeap*> family, std::size_t number) noexcept
      : family_(family), number_(static_cast<std::uint16_t>(number)) {
    family[number] = this;
  }

  /// No later than the earliest deadline.
  [[nodiscard]] TimePoint next() const noexcept { return next_.load(std::memory_order_relaxed); }

  /// Claims the Parkers whose deadlines have passed, up to a batch and up to `most`.
  void expire(TimePoint moment, std::size_t most, ReadyList& ready) noexcept;

  /// Whether that has left some.
  [[nodiscard]] bool has_due() const noexcept { return next() <= clock_; }

  [[nodiscard]] bool has_overdue() const noexcept { return has_overdue_.load(std::memory_order_relaxed); }
  /// Claims up to `most` of those, the latest first.
  void take_overdue(std::size_t most, ReadyList& ready) noexcept;

 private:
  friend class Timer;

  struct Entry {
    TimePoint due;
    Timer* timer;
  };

  void insert(Timer& timer, TimePoint deadline);
  void remove(std::size_t index) noexcept;
  void sift(std::size_t index, Entry entry) noexcept;
  void remove_overdue(std::size_t index) noexcept;
  bool claim_or_insert(Timer& timer, ReadyList& ready);

  const std::span<TimerHeap*> family_;
  const std::uint16_t number_;
  TimePoint clock_;  // its P's; the moment of the last call of expire
  SpinLock lock_;
  std::vector<Entry> entries_;            // lock_
  std::vector<Timer*> overdue_;           // lock_
  std::atomic<TimePoint> next_{never};    // written under lock_
  std::atomic<bool> has_overdue_{false};  // written under lock_
};

void Timer::schedule(TimePoint deadline, Urgency urgency, TimerHeap& local) noexcept {
  urgency_.store(urgency, std::memory_order_relaxed);
  // Only this P expires its heap, so an entry that is seen here stays. One in another P's heap would wait on that P.
  if (heap_ != local.number_ || due_.load(std::memory_order_relaxed) > deadline) join_heap(deadline, local);
}

}  // namespace dunlin::detail
