// Threads for calls that are known to block. Each has a full-size stack, and neither a P nor a ring.
//
// The call could run on the goroutine's own thread while the P moves on, as in Go. But then the call could not be
// abandoned, and the P's other goroutines would wait for a thread to wake.
#pragma once

#include <dunlin/core/semaphore.hpp>
#include <dunlin/detail/blocking_call.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "base/event.hpp"
#include "base/parker.hpp"
#include "core/internal/per_thread.hpp"

namespace dunlin::detail {

/// Any thread may use it, inside a RuntimeCall. Its threads share it, since a call may outlast the runtime.
class ExtraMachines : public std::enable_shared_from_this<ExtraMachines> {
 public:
  explicit ExtraMachines(std::size_t most_threads) noexcept
      : most_threads_(most_threads), lookup_share_(std::max<std::size_t>(most_threads / 4, 1)) {}

  /// Whether the calling thread is an extra M.
  DUNLIN_PER_THREAD static bool is_this_thread() noexcept;

  /// Queues `call`. When it has run, or no thread can be had for it, `waiter` is claimed and made ready.
  void submit(BlockingCall& call, Parker& waiter) noexcept;

  /// For a waiter that has given up. A call that is running now belongs to its thread.
  BlockingCall::Stage abandon(BlockingCall& call) noexcept;

  /// Takes `call` off the queue, if it is still there. A call that is running will still wake its waiter.
  BlockingCall::Stage withdraw(BlockingCall& call) noexcept;

  /// Bounds the threads that wait for name servers, so that a slow one leaves the rest to files and other calls.
  [[nodiscard]] Semaphore& lookup_share() noexcept { return lookup_share_; }

  /// Joins every thread but those that are inside a call. They end when they have nothing to do.
  void stop() noexcept;

  /// Whether no call is queued or running.
  [[nodiscard]] bool are_idle() noexcept;

  [[nodiscard]] std::size_t threads() const noexcept { return threads_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t calls() const noexcept { return calls_.load(std::memory_order_relaxed); }

 private:
  struct Idler : ListNode<Idler> {
    Event wakeup;
  };
  using Lock = std::unique_lock<SpinLock>;

  bool has_urgent_call() noexcept;
  void summon(Lock& lock) noexcept;
  void refuse_all(Lock& lock) noexcept;
  int start_thread() noexcept;
  void work() noexcept;
  void retire(Lock& lock) noexcept;
  void run(BlockingCall& call) noexcept;
  bool wait_for_work(Lock& lock) noexcept;

  const std::size_t most_threads_;
  Semaphore lookup_share_;
  SpinLock lock_;
  List<BlockingCall> queue_;             // lock_
  List<Idler> idlers_;                   // lock_; the most recent is first, so that the rest can retire
  std::size_t busy_ = 0;                 // lock_
  std::size_t in_calls_ = 0;             // lock_; the busy ones that may be in user code
  std::optional<pthread_t> unjoined_;    // lock_; the last to retire, which joins the one before it
  bool one_is_starting_ = false;         // lock_
  bool stopping_ = false;                // lock_
  bool stopped_ = false;                 // lock_
  std::atomic<std::size_t> threads_{0};  // written under lock_
  std::atomic<std::uint64_t> calls_{0};  // written under lock_
};

}  // namespace dunlin::detail
