// M: a thread. It runs goroutines while it holds a P, and sleeps while it has none.
//
// A goroutine that parks jumps straight to the next one. One that ends or hibernates does not even jump, if the next
// has no stack yet: that one is called on the same fiber. The thread's own stack, *home*, is for whatever takes a
// system call or a deep frame: polling, stealing, mapping a stack, sleeping.
#pragma once

#include <pthread.h>

#include <dunlin/detail/list.hpp>

#include <atomic>

#include "base/cpu.hpp"
#include "base/event.hpp"
#include "fiber/fiber.hpp"
#include "sched/goroutine.hpp"
#include "sched/processor.hpp"

namespace dunlin::detail {

/// Members are for the M's own thread, unless they say otherwise.
class alignas(cache_line) Machine : public ListNode<Machine> {
 public:
  Machine(Scheduler& scheduler, Processor* processor) noexcept : scheduler_(scheduler), offered_(processor) {}

  /// The calling thread's M, or null.
  DUNLIN_PER_THREAD static Machine* current() noexcept;

  /// What a thread of the runtime does, from start to end.
  void main() noexcept;

  /// What a fiber does, for ever.
  static void fiber_main(Fiber& fiber, void* message);

  [[nodiscard]] Scheduler& scheduler() const noexcept { return scheduler_; }
  /// Null at home.
  [[nodiscard]] Goroutine* goroutine() const noexcept { return goroutine_; }
  /// In user code, this may be a P that has been retaken.
  [[nodiscard]] Processor* processor() const noexcept { return processor_; }
  [[nodiscard]] bool in_runtime() const noexcept { return in_runtime_.load(std::memory_order_relaxed); }

  /// From user code. Returns false if the goroutine must `give_way` before it uses the P.
  [[nodiscard]] bool enter_runtime() noexcept {
    in_runtime_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (processor_->reclaim(*this)) [[likely]]
      return !processor_->preemption_requested();
    processor_ = nullptr;
    return false;
  }

  void leave_runtime() noexcept {
    processor_->lend(*this);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    in_runtime_.store(false, std::memory_order_relaxed);
  }

  // These three return when the goroutine runs again, perhaps on another M.

  /// For a goroutine that is armed, or in a queue.
  void suspend() noexcept;
  /// Goes to the back of the P's queue.
  void yield() noexcept;
  /// Queues for a turn, after the P was retaken or asked for.
  void give_way() noexcept;

  /// For any thread: gives a P to this M, which has none and is waiting for one, or is about to.
  void offer(Processor& processor) noexcept {
    offered_.store(&processor, std::memory_order_release);
    wakeup_.set();
  }

 private:
  friend class MachinePool;

  void leave_for(Goroutine* next) noexcept;
  Machine& jump(Fiber& from, Goroutine* next) noexcept;
  void begin(Goroutine& goroutine) noexcept;
  void finish_switch() noexcept;
  Goroutine* find_goroutine() noexcept;
  bool provide_stack(Goroutine& goroutine) noexcept;
  bool take_offer() noexcept;

  Scheduler& scheduler_;
  Processor* processor_ = nullptr;
  Goroutine* goroutine_ = nullptr;
  std::atomic<bool> in_runtime_{true};  // atomic for the sake of signal handlers
  ExceptionState* exceptions_ = nullptr;

  // Left for the far side of a switch, which alone knows that the old stack is no longer in use.
  Goroutine* left_ = nullptr;    // may now run elsewhere
  Fiber* spent_ = nullptr;       // may now be reused
  Goroutine* chosen_ = nullptr;  // was taken from a queue, and needs home's help to start

  Goroutine* pinned_ = nullptr;  // is suspended, and will run here and nowhere else
  Fiber home_;

  // For any thread.
  std::atomic<Processor*> offered_;
  Event wakeup_;
  pthread_t thread_{};   // the MachinePool's lock
  bool exited_ = false;  // the MachinePool's lock
};

}  // namespace dunlin::detail
