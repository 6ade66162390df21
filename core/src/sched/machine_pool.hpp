// The threads of a runtime. Each P always has one, even when idle, since its thread is what sleeps in its netpoller.
// The others have lost their P or given it away, and wait as spares for a while before they retire.
//
// One spare is always kept, because the signal handler cannot start a thread, and the monitor should not. Records are
// reused and never freed, so the monitor may look at an M that has retired.
#pragma once

#include <dunlin/core/defer.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/list.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/internal/log.hpp"
#include "sched/machine.hpp"

namespace dunlin::detail {

/// Any thread may use it.
class MachinePool {
 public:
  MachinePool(Scheduler& scheduler, std::size_t most_threads, bool watches_thread_locals) noexcept
      : scheduler_(scheduler),
        most_threads_(most_threads),
        careful_from_(watches_thread_locals ? 0 : most_threads - 1) {}

  [[nodiscard]] std::size_t threads() const noexcept { return threads_.load(std::memory_order_relaxed); }

  /// Gives `processor` to a spare M, or to a new one, even past `max_threads`.
  Result<> hand_over(Processor& processor);

  /// Gives `processor` to a spare M, if one is at hand and `take` then succeeds. It neither waits nor allocates.
  bool hand_to_spare(Processor& processor, FunctionRef<bool()> take) noexcept;

  /// Whether `hand_to_spare` has found none, and `recruit` has not been called since.
  [[nodiscard]] bool lacks_spare() const noexcept { return lacks_spare_.load(std::memory_order_relaxed); }

  enum class Limit : bool { keep, pass };

  /// Starts a spare if there is none. Returns false if it cannot.
  bool recruit(Limit limit = Limit::keep) noexcept;

  /// Gives `processor`, and `goroutine` to run first, to a spare of that kind. A clean one is started if need be.
  bool pass_on(Processor& processor, Goroutine& goroutine, Hygiene hygiene) noexcept;

  [[nodiscard]] bool is_at_limit() const noexcept { return threads() >= most_threads_; }
  /// Whether `is_exhausted` may soon be true.
  [[nodiscard]] bool is_near_limit() const noexcept { return threads() + 1 >= most_threads_; }
  /// Whether it is near the limit, or its threads are watched.
  [[nodiscard]] bool admits_with_care() const noexcept { return threads() >= careful_from_; }
  /// Whether goroutines hold all the threads that the Ps and one spare leave.
  [[nodiscard]] bool is_exhausted() noexcept;
  /// Says that `max_threads` is reached, now and then. It neither waits nor allocates.
  void report_limit() noexcept;

  /// Work that would hold a thread queues here while the pool is exhausted; that which may be refused, apart.
  Semaphore& turnstile(bool may_be_refused) noexcept { return may_be_refused ? strict_turnstile_ : turnstile_; }

  /// How many threads wait for their own goroutine.
  [[nodiscard]] std::size_t pinned() const noexcept { return pinned_.load(std::memory_order_relaxed); }
  [[nodiscard]] auto count_as_pinned() noexcept {
    pinned_.fetch_add(1, std::memory_order_relaxed);
    return Defer([this] { pinned_.fetch_sub(1, std::memory_order_relaxed); });
  }

  [[nodiscard]] std::vector<Machine*> machines();

  /// Puts `machine` to sleep until it may have been offered a P. Returns false if it should end instead.
  bool wait_as_spare(Machine& machine) noexcept;

  /// For a runtime that is stopping. Returns once no thread holds a P, and every thread has either ended or been left
  /// behind in user code. `processors` is how many were handed out.
  void stop(std::size_t processors) noexcept;

 private:
  static void* thread_main(void* argument);

  Result<> start_spare();
  void list_as_spare(Machine& machine, Hygiene hygiene) noexcept;
  Machine& take_spare(Machine& machine) noexcept;
  void on_exit(Machine& machine) noexcept;
  void join_exited(FunctionRef<int(pthread_t)> join) noexcept;
  bool sweep(std::size_t processors) noexcept;

  Scheduler& scheduler_;
  const std::size_t most_threads_;
  const std::size_t careful_from_;
  std::atomic<std::size_t> threads_{0};
  std::atomic<std::size_t> pinned_{0};
  LogLimit limit_reports_;
  Semaphore turnstile_{1};
  Semaphore strict_turnstile_{1};
  std::atomic<bool> lacks_spare_{false};
  std::mutex mutex_;
  std::vector<std::unique_ptr<Machine>> machines_;  // mutex_
  List<Machine> spares_;                 // mutex_; the most recent are at the ends, so that the rest can retire
  std::size_t spare_count_ = 0;          // mutex_
  List<Machine> exited_;                 // mutex_; not yet joined
  List<Machine> unused_;                 // mutex_; records that have no thread
  std::size_t processors_returned_ = 0;  // mutex_; while stopping
};

}  // namespace dunlin::detail
