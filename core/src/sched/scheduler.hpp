// What the Ps of one runtime share.
//
//   G  goroutine.hpp   a function, and a stack while it needs one
//   P  processor.hpp   the right to run Gs, with a run queue, timers and a netpoller
//   M  machine.hpp     a thread, which runs Gs while it holds a P
//
// A runnable G is in exactly one place: a P's `next_` slot, a P's queue, the global queue, the lobby, or the queue of
// the preempted, of the deferred or of a stampede. A waiting G is in none; whoever claims it (base/parker.hpp) puts it
// in one.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/options.hpp>
#include <dunlin/core/stats.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <atomic>
#include <memory>
#include <vector>

#include "base/stderr_queue.hpp"
#include "fiber/fiber_pool.hpp"
#include "fiber/stack_classes.hpp"
#include "sched/extra_machines.hpp"
#include "sched/global_queue.hpp"
#include "sched/heap_trimmer.hpp"
#include "sched/idle_set.hpp"
#include "sched/lobby.hpp"
#include "sched/machine_pool.hpp"
#include "sched/monitor.hpp"
#include "sched/processor.hpp"
#include "sched/registry.hpp"

namespace dunlin::detail {

/// Any thread may use it.
class Scheduler {
 public:
  static constexpr std::uint64_t id_batch = 16;

  struct Config {
    Options options;  // with nothing left to a default
    /// Calls `goroutine.run`, and deals with a panic.
    Hibernator* (*run_user_code)(Goroutine& goroutine) noexcept;
    std::optional<std::uint64_t> shuffle_seed;  // for tests
  };

  static Result<std::unique_ptr<Scheduler>> start(Config config);

  /// Ends the threads and closes the netpollers. If any goroutines are left they never run again, and the Scheduler is
  /// leaked: their stacks may be linked into objects that live on.
  static void stop(std::unique_ptr<Scheduler> scheduler) noexcept;

  /// Calls `use` with the process's only running Scheduler. False if there are none, or several.
  static bool with_the_only(FunctionRef<void(Scheduler&)> use);

  /// The same, but with the caller's own if it has one.
  static bool with_the_callers(FunctionRef<void(Scheduler&)> use);

  static bool any_running();

  explicit Scheduler(Config config);

  [[nodiscard]] const Config& config() const noexcept { return config_; }
  [[nodiscard]] std::size_t procs() const noexcept { return config_.options.procs; }
  [[nodiscard]] bool stopping() const noexcept { return stopping_.load(std::memory_order_acquire); }
  /// It is cancelled when the runtime begins to wait for its last goroutines.
  [[nodiscard]] const CancelContext& ending() const noexcept { return ending_; }
  Processor& processor(std::size_t index) noexcept { return *processors_[index]; }
  GlobalQueue& global_queue() noexcept { return global_queue_; }
  std::span<TimerHeap*> timer_heaps() noexcept { return timer_heaps_; }
  IdleSet& idle() noexcept { return idle_; }
  MachinePool& machines() noexcept { return machines_; }
  Registry& registry() noexcept { return registry_; }
  StackClasses& stacks() noexcept { return stacks_; }
  GlobalQueue& preempted() noexcept { return preempted_; }
  GlobalQueue& deferred() noexcept { return deferred_; }
  GlobalQueue& stampede() noexcept { return stampede_; }
  Lobby& lobby() noexcept { return lobby_; }
  /// Until when some Origin stampedes. The monitor writes it.
  std::atomic<TimePoint>& stampede_ends() noexcept { return stampede_ends_; }
  [[nodiscard]] std::span<const TlsVariable> watched_thread_locals() const noexcept { return watched_; }
  [[nodiscard]] bool has_work_for_later() const noexcept {
    return !deferred_.empty() || !preempted_.empty() || !stampede_.empty() || !lobby_.empty();
  }
  Monitor& monitor() noexcept { return monitor_; }
  [[nodiscard]] const std::shared_ptr<ExtraMachines>& extra_machines() const noexcept { return extra_machines_; }
  [[nodiscard]] Barrier barrier() const noexcept { return barrier_; }

  /// How many goroutines wait for a thread that is looking inside the runtime. A test must not take them for stuck.
  std::atomic<std::size_t>& surveys() noexcept { return surveys_; }

  /// A record for a goroutine that is started from outside any of these Ps.
  Goroutine& new_goroutine() { return adopt(Registry::allocate(*this)); }
  Goroutine& adopt(Registry::Record record) noexcept;

  /// Makes `goroutine` runnable from outside any of these Ps.
  void inject(Goroutine& goroutine) noexcept;

  /// For an M: queues a goroutine that has had its time slice.
  void add_preempted(Goroutine& goroutine) noexcept;

  /// Returns n, and the ids n + 1 to n + id_batch are the caller's.
  std::uint64_t reserve_ids() noexcept { return next_id_.fetch_add(id_batch, std::memory_order_relaxed); }
  void restart_ids() noexcept { next_id_ = 0; }

  /// Gives back some of the stacks that have gone unused for a `period`, and the heap of a crowd that has left. Returns
  /// when to call again.
  TimePoint trim(TimePoint moment, Duration period) noexcept;

  void count_preemption() noexcept { preemptions_.fetch_add(1, std::memory_order_relaxed); }
  void count_panic() noexcept { panics_.fetch_add(1, std::memory_order_relaxed); }

  /// Never too low: it is zero only if there was a moment with none.
  [[nodiscard]] std::size_t goroutines() const noexcept;
  [[nodiscard]] Stats stats() const noexcept;

  [[nodiscard]] std::uint64_t total(std::atomic<std::uint64_t> Processor::Counters::* counter) const noexcept;

 private:
  Result<> start_threads();

  Config config_;
  std::optional<StderrWriter> stderr_writer_{std::in_place};  // until it is stopped
  const CancelContext ending_ = Context().with_cancel();
  std::atomic<bool> stopping_{false};
  const Barrier barrier_;
  std::span<const TlsVariable> watched_;
  std::atomic<TimePoint> stampede_ends_{TimePoint()};
  StackClasses stacks_;
  HeapTrimmer heap_trimmer_;
  Registry registry_;
  GlobalQueue global_queue_;
  GlobalQueue deferred_;  // were queued behind a goroutine that ran long
  GlobalQueue preempted_;
  GlobalQueue stampede_;  // are likely to block their threads
  Lobby lobby_;
  IdleSet idle_;
  std::vector<TimerHeap*> timer_heaps_;
  std::vector<std::unique_ptr<Processor>> processors_;
  MachinePool machines_{*this, config_.options.max_threads, !watched_.empty()};
  Monitor monitor_{*this};
  std::shared_ptr<ExtraMachines> extra_machines_;
  std::size_t started_ = 0;  // Ps that were given a thread

  alignas(cache_line) std::atomic<std::uint64_t> next_id_{0};
  std::atomic<std::uint64_t> spawned_outside_{0};
  std::atomic<std::uint64_t> panics_{0};
  std::atomic<std::uint64_t> preemptions_{0};
  std::atomic<std::size_t> injecting_{0};  // threads inside `inject`, which must not find the Scheduler gone
  std::atomic<std::size_t> surveys_{0};
  std::atomic<TimePoint> next_aging_{TimePoint::min()};
};

}  // namespace dunlin::detail
