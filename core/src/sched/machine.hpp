// M: a thread. It runs goroutines while it holds a P, and sleeps while it has none.
//
// A goroutine that parks jumps straight to the next one. One that ends or hibernates does not even jump, if the next
// has no stack yet: that one is called on the same fiber. The thread's own stack, *home*, is for whatever takes a
// system call or a deep frame: polling, stealing, mapping a stack, sleeping.
#pragma once

#include <dunlin/detail/list.hpp>

#include <pthread.h>

#include <atomic>

#include "base/bias.hpp"
#include "base/cpu.hpp"
#include "base/event.hpp"
#include "base/signals.hpp"
#include "base/thread_probe.hpp"
#include "base/tls_watch.hpp"
#include "fiber/fiber.hpp"
#include "sched/goroutine.hpp"
#include "sched/processor.hpp"
#include "sched/timeline.hpp"

namespace dunlin::detail {

extern const OwnThreadLocal this_machine_is_own;

/// Whether the program's thread-locals are, on some thread, as they are on a new one.
enum class Hygiene : bool { dirty, clean };

/// Members are for the M's own thread, unless they say otherwise.
class alignas(cache_line) Machine : public ListNode<Machine> {
 public:
  explicit Machine(Scheduler& scheduler) noexcept;

  /// The calling thread's M, or null.
  static Machine* current() noexcept { return static_cast<Machine*>(load_pointer(this_machine_is_own)); }

  /// The calling thread's, or null.
  static Badge* current_badge() noexcept {
    const Machine* machine = current();
    return machine != nullptr ? machine->badge_.get() : nullptr;
  }

  /// What a thread of the runtime does, from start to end.
  void main() noexcept;

  /// What a fiber does, for ever.
  static void fiber_main(Fiber& fiber, void* message);

  [[nodiscard]] Scheduler& scheduler() const noexcept { return scheduler_; }
  /// Null at home.
  [[nodiscard]] Goroutine* goroutine() const noexcept { return goroutine_; }
  /// In user code, this may be a P that has been retaken.
  [[nodiscard]] Processor* processor() const noexcept { return processor_; }
  /// From user code. Returns false if the goroutine must `give_way` before it uses the P.
  [[nodiscard]] bool enter_runtime() noexcept {
    in_runtime_.store(true, std::memory_order_relaxed);
    barrier_.light();
    if (processor_->lease().defend(*this)) [[likely]]
      return !processor_->preemption_requested();
    processor_ = nullptr;
    return false;
  }

  void leave_runtime() noexcept { in_runtime_.store(false, std::memory_order_release); }

  // These return when the goroutine runs again, perhaps on another M.

  /// For a goroutine that is armed, or in a queue.
  [[gnu::noinline]] void suspend() noexcept;
  /// Goes to the back of the P's queue.
  void yield() noexcept;
  /// Queues for a turn, after the P was retaken or asked for.
  void give_way() noexcept;

  // Who must keep its thread: thread_keeping.cpp.

  [[nodiscard]] bool watches_thread_locals() const noexcept { return thread_locals_.is_on(); }
  [[nodiscard]] bool holds_locks() const noexcept { return *held_locks_ != 0; }
  /// Errs towards yes, and costs next to nothing.
  [[nodiscard]] bool may_need_its_thread() const noexcept { return *reasons_for_care_ != 0; }

  /// In the runtime. The goroutine may move to another M.
  void begin_user_code() noexcept;
  /// In the runtime. Whether the user code so far must keep its thread for the sake of a thread-local.
  [[nodiscard]] bool relies_on_thread_locals() noexcept;
  void end_user_code() noexcept {
    if (may_need_its_thread()) [[unlikely]]
      learn_from_user_code();
  }

  void set_route(OriginId route) noexcept {
    route_.store(goroutine_->route = route, std::memory_order_release);
    if (route != 0) note_in_timeline(TimelineEvent::Kind::route, nullptr);
  }

  // For any thread.

  [[nodiscard]] bool in_runtime() const noexcept { return in_runtime_.load(std::memory_order_relaxed); }
  /// If so, the goroutine that it ran last has ended, parked or joined a queue. A thread that has just lost its P is in
  /// the runtime, and yet its goroutine is in none of those states.
  [[nodiscard]] bool is_at_home() const noexcept { return at_home_.load(std::memory_order_acquire); }
  [[nodiscard]] const ThreadProbe& probe() const noexcept { return probe_; }

  /// The goroutine that it runs, or ran last.
  [[nodiscard]] std::uint64_t goroutine_id() const noexcept { return goroutine_id_.load(std::memory_order_relaxed); }
  [[nodiscard]] Culprit culprit() const noexcept {
    return {goroutine_id(), site_.load(std::memory_order_relaxed), route_.load(std::memory_order_acquire),
            started_for_.load(std::memory_order_acquire)};
  }

  /// That goroutine's stack, which may have gone.
  [[nodiscard]] const Fiber* fiber() const noexcept { return fiber_.load(std::memory_order_relaxed); }

  /// How many Ps it has been given. While this stays the same after a retake, the thread has not come back.
  [[nodiscard]] std::uint64_t offers() const noexcept { return offers_.load(std::memory_order_relaxed); }

  /// Gives a P to this M, which has none and is waiting for one, or is about to.
  void offer(Processor& processor) noexcept {
    processor.lease().grant(*this);
    offered_.store(&processor, std::memory_order_release);
    wakeup_.set();
  }

  /// Takes `processor` away, if this M has it and is in user code. One thread at a time may try.
  [[nodiscard]] bool retake(Processor& processor) noexcept {
    return processor.lease().retake(*this, in_runtime_, barrier_);
  }

  /// Has the thread wait for a turn, if the next tick finds it computing in user code with no right to go on.
  void suspend_soon() const noexcept;

  /// Lets a thread that is suspended run until the next tick, so that it can let go of a lock.
  void reprieve() noexcept;

  /// The stack of the goroutine that holds the thread in user code. A thread that computes is interrupted.
  /// One thread at a time may ask, and it waits until `deadline` at most.
  [[nodiscard]] Backtrace backtrace(TimePoint deadline) noexcept;

  [[nodiscard]] bool is_suspended() const noexcept { return suspended_.load(std::memory_order_relaxed); }

 private:
  friend class MachinePool;
  struct TraceRequest;
  enum class Life : std::uint8_t { unused, running, exited };

  static SharedSignal shared_signal_;

  static void on_signal(int signal, siginfo_t* info, void* context) noexcept;
  void on_interrupt() noexcept;
  bool wait_for_turn() noexcept;
  void answer_trace_request() noexcept;

  [[gnu::noinline]] void suspend_with_care() noexcept;
  bool move_to_clean_thread() noexcept;
  bool move_to(Hygiene hygiene) noexcept;
  bool note_change() noexcept;
  void learn_from_user_code() noexcept;

  /// For a goroutine that is not pinned.
  [[gnu::always_inline]] void switch_away() noexcept {
    Goroutine& self = *goroutine_;
    Goroutine* next = processor_ != nullptr ? processor_->next_at_hand() : nullptr;
    if (next != &self) {
      left_ = &self;
      jump(*self.fiber, next);
    } else {
      self.activity.store(Activity::runnable, std::memory_order_relaxed);  // it was woken before it could leave
    }
  }
  void note_in_timeline(TimelineEvent::Kind kind, const Goroutine* left) const noexcept {
    if (records_timeline.load(std::memory_order_relaxed)) [[unlikely]]
      add_to_timeline(kind, *this, left);
  }
  void go_home() noexcept;
  Machine& jump(Fiber& from, Goroutine* next) noexcept;
  void begin(Goroutine& goroutine) noexcept;
  void finish_switch() noexcept;
  /// What has become of the P of a thread whose pinned goroutine has parked. It is `kept` if no thread could take it.
  enum class Tenure : std::uint8_t { none, ending, kept };

  Goroutine* find_goroutine() noexcept;
  Goroutine* await_pinned() noexcept;
  void resume_on_own_thread(Goroutine& goroutine) noexcept;
  bool provide_stack(Goroutine& goroutine) noexcept;
  void postpone(Goroutine& goroutine) noexcept;
  bool take_offer() noexcept;

  Scheduler& scheduler_;
  Processor* processor_ = nullptr;
  Goroutine* goroutine_ = nullptr;
  std::atomic<bool> in_runtime_{true};
  const Barrier barrier_;
  Badge::Worn badge_;  // while the thread lives
  ExceptionState* exceptions_ = nullptr;
  const unsigned* reasons_for_care_ = nullptr;  // `held_locks_`; or, where thread-locals are watched, never zero
  unsigned* held_locks_ = nullptr;
  TlsWatch thread_locals_;

  // Left for the far side of a switch, which alone knows that the old stack is no longer in use.
  Goroutine* left_ = nullptr;    // may now run elsewhere
  Fiber* spent_ = nullptr;       // may now be reused
  Goroutine* chosen_ = nullptr;  // was taken from a queue, and needs home's help to start; or comes with an offer

  Goroutine* pinned_ = nullptr;  // is suspended, and will run here and nowhere else
  Fiber home_;

  // Written by the thread, and read by others.
  ThreadProbe probe_;
  std::atomic<std::uint64_t> goroutine_id_{0};
  std::atomic<std::source_location> site_;
  std::atomic<const Fiber*> fiber_{nullptr};
  std::atomic<OriginId> route_{0};
  std::atomic<OriginId> started_for_{0};
  std::atomic<std::uint64_t> offers_{0};
  std::atomic<bool> suspended_{false};
  std::atomic<bool> at_home_{true};

  // Written by others.
  std::atomic<Processor*> offered_{nullptr};
  std::atomic<Tenure> tenure_{Tenure::none};
  std::atomic<bool> reprieved_{false};
  std::atomic<TraceRequest*> trace_request_{nullptr};
  Event wakeup_;
  pthread_t thread_{};                // the MachinePool's lock
  Hygiene hygiene_ = Hygiene::dirty;  // the MachinePool's lock; of a spare
  Life life_ = Life::unused;          // the MachinePool's lock
};

}  // namespace dunlin::detail
