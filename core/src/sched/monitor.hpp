// Go's sysmon: a thread with no P, which sees to it that no goroutine keeps one from the others.
//
//   a thread that is blocked in user code    loses its P to a spare M
//   a goroutine that has had its time slice  is asked to give way, and is interrupted if it makes no runtime call
//   a thread that ignores even that          loses its P as well
//
// A suspended thread may hold the lock of malloc or of stdio, so the monitor uses neither; except that it starts
// a thread for a report, and where the runtime would otherwise deadlock.
#pragma once

#include <dunlin/core/result.hpp>

#include <pthread.h>

#include <atomic>
#include <optional>
#include <vector>

#include "base/event.hpp"
#include "sched/stall_reporter.hpp"
#include "sched/standby.hpp"

namespace dunlin::detail {

class Machine;
class Processor;
class Scheduler;

class Monitor {
 public:
  explicit Monitor(Scheduler& scheduler) noexcept;

  Result<> start();

  /// For a runtime that is stopping.
  void join() noexcept;

  [[nodiscard]] Standby& standby() noexcept { return standby_; }
  [[nodiscard]] std::uint64_t handoffs() const noexcept { return handoffs_.load(std::memory_order_relaxed); }

 private:
  /// What the monitor remembers of a P.
  struct Watch {
    const Machine* holder = nullptr;
    std::uint64_t slices = 0;
    TimePoint first_seen = {};
    std::optional<Duration> slice_began = {};  // on the holder's CPU clock
    std::optional<Duration> stopped_at = {};   // the same, if it stood still at the last look
  };

  /// A thread that has lost its P, and has not yet come back for another.
  struct Absentee {
    const Machine* machine;
    std::uint64_t offers;
    Duration user_time;
    TimePoint report_at;
    bool interrupt_is_set = false;
    bool has_computed = false;
  };

  enum class Offence : bool { blocking, computing };

  void main() noexcept;
  bool look_at(Processor& processor, Watch& watch) noexcept;
  void limit_slice(Processor& processor, Machine& holder, Watch& watch) noexcept;
  bool retake(Processor& processor, Machine& holder, const Watch& watch, Offence offence) noexcept;
  void at_thread_limit(const Machine& holder, const Watch& watch) noexcept;
  bool follow(Absentee& absentee, TimePoint moment) noexcept;

  Scheduler& scheduler_;
  std::optional<pthread_t> thread_;
  Standby standby_;
  Event wakeup_;
  std::atomic<std::uint64_t> handoffs_{0};  // written by the monitor

  // The monitor's alone. Neither grows once it has started.
  std::vector<Watch> watches_;
  std::vector<Absentee> absentees_;
  TimePoint next_roll_call_;
  Duration period_;  // before this look
  TimePoint calm_from_;
  StallReporter stalls_;
};

}  // namespace dunlin::detail
