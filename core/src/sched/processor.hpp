// P: the right to run goroutines, with all that they need and that is better not shared: a run queue, timers,
// a netpoller, and caches of records and stacks.
//
// One thread at a time *holds* a P. While that thread runs user code it only has a *lease*, which another thread may
// take away; it learns whether it still has the P at its next runtime call.
#pragma once

#include <dunlin/core/time.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "base/cpu.hpp"
#include "fiber/stack_classes.hpp"
#include "poll/netpoller.hpp"
#include "sched/cpu_meter.hpp"
#include "sched/global_queue.hpp"
#include "sched/goroutine.hpp"
#include "sched/lease.hpp"
#include "sched/registry.hpp"
#include "sched/run_queue.hpp"
#include "timer/timer_heap.hpp"

namespace dunlin::detail {

/// How long a goroutine, with those that it hands over to, may keep a P.
inline constexpr Duration time_slice = 10ms;

/// Members are for the thread that holds the P, unless they say otherwise.
class alignas(cache_line) Processor {
 public:
  /// Written by the holder, and read by anyone.
  struct Counters {
    std::atomic<std::uint64_t> ticks{0};   // goroutines run
    std::atomic<std::uint64_t> slices{0};  // the same, less those that inherited a time slice
    std::atomic<std::uint64_t> naps{0};    // times that it went idle
    std::atomic<std::uint64_t> spawned{0};
    std::atomic<std::uint64_t> finished{0};
    std::atomic<std::uint64_t> steals{0};
    std::atomic<std::uint64_t> connection_errors{0};
  };

  Processor(Scheduler& scheduler, std::size_t index, std::unique_ptr<Netpoller> poller);

  [[nodiscard]] std::size_t index() const noexcept { return index_; }
  [[nodiscard]] Netpoller& poller() const noexcept { return *poller_; }
  TimerHeap& timers() noexcept { return timers_; }
  Counters& counters() noexcept { return counters_; }
  CpuMeter& cpu_meter() noexcept { return cpu_meter_; }

  /// Ends the netpoller's requests, and closes it.
  void close_poller(ReadyList& woken) noexcept;

  // What the monitor uses. Any thread may.

  Lease& lease() noexcept { return lease_; }

  [[nodiscard]] bool is_idle() const noexcept { return idle_.load(std::memory_order_relaxed); }

  /// Has the P look at the clock when it next switches. The request may be lost, so repeat it.
  void hurry() noexcept { ticks_to_checkpoint_.store(0, std::memory_order_relaxed); }

  /// Asks the running goroutine to give way at its next runtime call.
  void request_preemption() noexcept { preempt_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool preemption_requested() const noexcept { return preempt_.load(std::memory_order_relaxed); }

  // Queues.

  /// Makes `goroutine` the next to run, in what is left of the present time slice.
  void push_next(Goroutine& goroutine) noexcept;
  void push(Goroutine& goroutine) noexcept;
  /// Takes goroutines of this runtime, and wakes another P if there is more than this one can run at once.
  void push_batch(ReadyList& goroutines) noexcept;

  /// The next goroutine, if one is at hand and the P has no chores to do. It makes no system call.
  Goroutine* next_at_hand() noexcept {
    if (checkpoint_is_due() && !checkpoint()) return nullptr;
    return pop_local();
  }

  /// The next goroutine, however long that takes; or null once the runtime is stopping.
  Goroutine* find_work() noexcept;

  /// For any thread.
  [[nodiscard]] bool has_local_work() const noexcept {
    return next_.load(std::memory_order_relaxed) != nullptr || !queue_.empty();
  }

  /// For any thread.
  [[nodiscard]] std::size_t queued() const noexcept {
    return queue_.size() + (next_.load(std::memory_order_relaxed) != nullptr ? 1 : 0);
  }

  /// Whether a send that is made now would have company enough in the ring's next batch.
  [[nodiscard]] bool batches_sends() const noexcept { return poller_->would_batch(queued()); }

  /// Whether `yield` has anything to give way to.
  [[nodiscard]] bool has_other_work() noexcept;

  /// Counts a call that did I/O without parking. True when the goroutine has had its share of those.
  [[nodiscard]] bool charge_io() noexcept;

  // For a Director.

  /// Empties this P's queues and the global one.
  void hand_in_queued(std::vector<Goroutine*>& goroutines);
  /// The next goroutine has the id 1. None may be left.
  void restart_ids() noexcept;
  [[nodiscard]] std::uint64_t last_id() const noexcept { return next_id_; }

  // Caches.

  Goroutine& new_goroutine();
  /// In its place, for a record that the caller has made.
  Goroutine& adopt(Registry::Record record) noexcept;
  void recycle(Goroutine& goroutine) noexcept;
  Fiber* cached_fiber(const Goroutine& goroutine) noexcept {
    if (goroutine.stack_class > StackClasses::crowd) return nullptr;
    Fiber* fiber = full_fibers_.get();
    return fiber != nullptr || goroutine.stack_class == StackClasses::full ? fiber : small_fibers_.get();
  }
  void recycle(Fiber& fiber) noexcept;

 private:
  enum class Theft : std::uint8_t { succeeded, nothing_there, too_fresh };

  /// The swap is for the sake of thieves. Only the holder fills the slot, so an empty one needs none; nor does a lone
  /// P.
  Goroutine* take_next() noexcept {
    Goroutine* goroutine = next_.load(std::memory_order_relaxed);
    if (goroutine != nullptr && !alone_) return next_.exchange(nullptr, std::memory_order_acquire);
    next_.store(nullptr, std::memory_order_relaxed);
    return goroutine;
  }

  Goroutine* pop_local() noexcept {
    Goroutine* goroutine = take_next();
    if (goroutine == nullptr) {
      goroutine = alone_ ? queue_.pop_unrivalled() : queue_.pop();
      if (goroutine == nullptr) return nullptr;
      bump(counters_.slices);
    }
    bump(counters_.ticks);
    io_calls_ = 0;
    return goroutine;
  }

  bool checkpoint_is_due() noexcept {
    bump(ticks_to_checkpoint_, -1);
    return ticks_to_checkpoint_.load(std::memory_order_relaxed) <= 0;
  }

  Goroutine& christen(Goroutine& goroutine) noexcept;
  Goroutine* find_local() noexcept;
  [[nodiscard]] bool sees_stampede() const noexcept;
  Goroutine* pop_past_stampede() noexcept;
  Goroutine* take_from_stampede() noexcept;
  bool is_lobbys_turn() noexcept;
  Goroutine* take_from_lobby() noexcept;
  Goroutine* take_for_later(GlobalQueue& queue, TimePoint& turn) noexcept;
  void recover_from_long_run() noexcept;
  bool push_anywhere(Goroutine& goroutine) noexcept;
  void spill() noexcept;
  bool checkpoint() noexcept;
  void take_from_global(std::size_t most) noexcept;
  void poll(TimePoint until) noexcept;
  void wait_for_events(TimePoint until, Woken& woken) noexcept;
  void do_chores(Woken& woken) noexcept;
  [[nodiscard]] bool has_endings() const noexcept { return !bereft_.empty() || timers_.has_overdue(); }
  void take_endings(Woken& woken, std::uint64_t ran) noexcept;
  bool await_endings() noexcept;
  void trim() noexcept;
  void plan_shedding() noexcept;
  Theft steal() noexcept;
  Theft steal_next(Processor& victim) noexcept;
  [[nodiscard]] bool switches_within(Duration grace) const noexcept;
  void idle(TimePoint until) noexcept;

  // Read by thieves.
  std::atomic<Goroutine*> next_{nullptr};   // filled by the holder, and emptied by anyone
  std::atomic<bool> was_displaced_{false};  // written by the holder: the last of the queue came from `next_`
  RunQueue queue_;

  // Shared with the monitor.
  alignas(cache_line) Lease lease_;
  std::atomic<bool> preempt_{false};
  std::atomic<bool> idle_{false};
  std::atomic<int> ticks_to_checkpoint_{0};
  Counters counters_;

  // The holder's alone.
  alignas(cache_line) Scheduler& scheduler_;
  const std::size_t index_;
  int checkpoint_stride_ = 1;
  unsigned io_calls_ = 0;
  const bool alone_;
  const bool shuffled_;
  bool spinning_ = false;
  bool poll_due_ = false;
  bool lobby_has_run_ = false;  // in its present turn
  TimePoint clock_;             // when the P last looked
  TimePoint last_poll_;
  TimePoint heard_until_;  // the netpoller has reported all that happened before this
  TimePoint next_trim_ = never;
  TimePoint next_shedding_ = never;
  TimePoint stampede_turn_;           // when one of a stampede goes ahead of other work
  TimePoint stampede_began_;          // when the last one did
  TimePoint caught_up_at_;            // when it last had nothing to run, or found the lobby in use
  TimePoint lobby_turn_ = never;      // when the lobby goes, or went, ahead of other work
  TimePoint preempted_turn_ = never;  // when a preempted goroutine goes ahead of other work
  TimePoint deferred_turn_ = never;   // when those that were deferred go back to the queue
  std::uint64_t slice_at_last_poll_ = 0;
  std::uint64_t ticks_at_last_poll_ = 0;
  std::uint64_t ticks_at_last_shedding_ = 0;
  std::uint64_t next_id_ = 0;
  std::minstd_rand random_;
  std::vector<Goroutine*> spare_records_;
  std::size_t endings_taken_ = 0;  // at the last poll that had any
  std::size_t endings_since_rest_ = 0;
  Duration rest_ = {};
  std::size_t records_freed_ = 0;  // less those that were made afterwards
  ReadyList bereft_;               // woken because their clients have gone, the latest first
  FiberCache full_fibers_;
  FiberCache small_fibers_;
  std::unique_ptr<Netpoller> poller_;
  CpuMeter cpu_meter_;  // anyone may read it

  alignas(cache_line) TimerHeap timers_;  // has its own lock
};

}  // namespace dunlin::detail
