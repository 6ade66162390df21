// Where requests wait for a P when the Ps are behind.
//
// In a run queue a request cannot be told from a probe, and nobody sees how long it has waited. So once its head has
// been read, a request for a costly route that has already waited steps out of the run queues, and waits here. The run
// queues then stay short: connections are accepted, probes are answered, and work that has begun is finished first.
//
// A handler that parks before it computes gives its P back at once, and the whole lobby could follow it into the run
// queues. So its route's cost is measured, and booked when it is let in; the lobby is closed while the Ps are booked.
#pragma once

#include <dunlin/detail/spin_lock.hpp>

#include <array>
#include <atomic>

#include "base/cpu.hpp"
#include "base/parker.hpp"
#include "core/internal/request_scope.hpp"
#include "core/internal/triage.hpp"

namespace dunlin::detail {

/// Any thread may use it, inside the runtime.
class alignas(cache_line) Lobby {
 public:
  /// One for each Priority, and a lower one. A member gets a turn only while all the higher levels are empty.
  static constexpr std::size_t levels = std::to_underlying(Priority::critical) + 2;

  struct Guest : Triage::Member {
    Duration booking = {};  // for each P
  };

  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// Its goroutine is runnable, and must then suspend.
  void add(Guest& guest, std::size_t level) noexcept;

  /// Gives the goroutine whose turn it is, or null; and those that are to run only to refuse their requests.
  /// `behind` is how long the caller's run queue has not been empty.
  Parker* admit(Duration behind, ReadyList& refused) noexcept;

  /// For each request of a route that runs past its time slice. Such requests leave the lobby after one slice each, and
  /// queue among the preempted instead. Returns whether they have kept on finding a crowd there.
  bool long_runs_pile_up(bool finds_a_crowd, TimePoint moment) noexcept;

 private:
  SpinLock lock_;
  std::array<Triage, levels> queues_;  // lock_
  std::atomic<std::size_t> size_{0};   // written under lock_
  TimePoint booked_until_;             // lock_
  TimePoint crowd_first_seen_;         // lock_
  TimePoint crowd_last_seen_;          // lock_
};

}  // namespace dunlin::detail
