// The threads of a runtime. Each P always has one, even when idle, since its thread is what sleeps in its netpoller.
// The others have lost their P or given it away, and wait as spares for a while before they retire.
//
// One spare is always kept, because the monitor and the signal handler cannot start a thread. Records are reused and
// never freed, so the monitor may look at an M that has retired.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/list.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "sched/machine.hpp"

namespace dunlin::detail {

/// Any thread may use it.
class MachinePool {
 public:
  explicit MachinePool(Scheduler& scheduler) noexcept : scheduler_(scheduler) {}

  [[nodiscard]] std::size_t threads() const noexcept { return threads_.load(std::memory_order_relaxed); }

  /// Gives `processor` to a spare M, or to a new one, even past `max_threads`.
  Result<> hand_over(Processor& processor);

  /// Gives `processor` to a spare M, if one is at hand and `take` then succeeds. It neither waits nor allocates.
  bool hand_to_spare(Processor& processor, FunctionRef<bool()> take) noexcept;

  /// Whether `hand_to_spare` has found none, and `recruit` has not been called since.
  [[nodiscard]] bool lacks_spare() const noexcept { return lacks_spare_.load(std::memory_order_relaxed); }

  /// Starts a spare if there is none. If it cannot, it says so and returns false.
  bool recruit() noexcept;

  [[nodiscard]] std::vector<Machine*> machines();

  /// Puts `machine` to sleep until it may have been offered a P. Returns false if it should end instead.
  bool wait_as_spare(Machine& machine) noexcept;

  /// For a runtime that is stopping. Returns once no thread holds a P, and every thread has either ended or been left
  /// behind in user code. `processors` is how many were handed out.
  void stop(std::size_t processors) noexcept;

 private:
  static void* thread_main(void* argument);

  Result<> start_spare();
  void on_exit(Machine& machine) noexcept;
  void join_exited() noexcept;
  bool sweep(std::size_t processors) noexcept;

  Scheduler& scheduler_;
  std::atomic<std::size_t> threads_{0};
  std::atomic<bool> lacks_spare_{false};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Machine>> machines_;  // mutex_
  List<Machine> spares_;                            // mutex_; the most recent is first, so that the rest can retire
  List<Machine> unused_;                            // mutex_; records that have no thread
  std::size_t processors_returned_ = 0;             // mutex_; while stopping
};

}  // namespace dunlin::detail
