// Preempting a goroutine that never calls the runtime.
//
// Its stack cannot be switched from a signal handler: it may hold a lock, or the address of a thread_local. So the
// handler gives the P to another M, queues the goroutine, and puts the *thread* to sleep until a P is sent back.
//
// That can happen anywhere outside the runtime, inside malloc too. A goroutine that then waits for the lock loses its
// P like any that blocks. The runtime itself cannot lose one; so the monitor then reprieves the suspended, every
// suspension is bounded, and nothing here allocates.

#include <cerrno>

#include "base/clock.hpp"
#include "base/remote_stack.hpp"
#include "sched/scheduler.hpp"
#include "sched/wait_for_p.hpp"

namespace dunlin::detail {
namespace {

#ifdef DUNLIN_TSAN
constexpr bool signals_are_prompt = false;  // TSan runs a handler only once the thread calls into it
#else
constexpr bool signals_are_prompt = true;
#endif

/// Added to the time that the goroutines ahead in the queue may take.
constexpr Duration suspension_margin = 100ms;

[[gnu::tls_model("initial-exec")]] DUNLIN_THREAD_LOCAL(forwarding, bool);

}  // namespace

struct Machine::TraceRequest {
  Backtrace trace;
  Event answered;
};

constinit SharedSignal Machine::shared_signal_(ThreadProbe::signal, on_signal);

void Machine::suspend_soon() const noexcept {
  if (!signals_are_prompt) return;
  shared_signal_.install();  // each time, since the application may have installed its own handler meanwhile
  probe_.interrupt_computation();
}

void Machine::reprieve() noexcept {
  if (!is_suspended()) return;
  reprieved_ = true;
  wakeup_.set();
}

void Machine::on_signal(int /*signal*/, siginfo_t* info, void* context) noexcept {
  const int saved_errno = errno;
  if (ThreadProbe::sent(*info)) {
    if (Machine* machine = current()) machine->on_interrupt();
  } else if (!std::exchange(forwarding.value, true)) {  // the application's handler may forward it back
    shared_signal_.forward(info, context);
    forwarding.value = false;
  }
  errno = saved_errno;
}

void Machine::on_interrupt() noexcept {
  if (in_runtime() || (badge_ && badge_->is_inside())) return;
  answer_trace_request();
  Processor* const last = processor_;
  if (!enter_runtime() && !scheduler_.stopping()) {
    const bool gave_up = processor_ == nullptr || scheduler_.machines().hand_to_spare(*last, [] { return true; });
    if (gave_up && !wait_for_turn()) probe_.interrupt_computation();
  }
  if (processor_ == nullptr) processor_ = last;  // the next runtime call finds that it has been lost
  leave_runtime();
}

/// Returns false if the thread has to go on without a P.
bool Machine::wait_for_turn() noexcept {
  Goroutine& self = *goroutine_;
  const WaitForP waiting(self);
  ++self.pins;
  self.on_thread.store(false, std::memory_order_release);
  suspended_.store(true, std::memory_order_relaxed);
  scheduler_.add_preempted(self);
  note_in_timeline(TimelineEvent::Kind::stop, &self);

  const auto turns_ahead = static_cast<Duration::rep>(scheduler_.preempted().size() / scheduler_.procs());
  TimePoint limit = real_now() + 3 * time_slice * turns_ahead + suspension_margin;
  bool has_turn = false;
  while (!(has_turn = take_offer())) {
    answer_trace_request();
    if (wakeup_.wait(limit) && !reprieved_.exchange(false) && !scheduler_.stopping()) continue;
    if (scheduler_.preempted().remove(self)) break;
    limit = never;  // it has been taken from the queue, so the P is on its way
  }

  suspended_.store(false, std::memory_order_relaxed);
  --self.pins;
  begin(self);
  return has_turn;
}

void Machine::answer_trace_request() noexcept {
  if (TraceRequest* request = trace_request_.exchange(nullptr, std::memory_order_acquire)) {
    request->trace = Backtrace::here();
    request->answered.set();
  }
}

Backtrace Machine::backtrace(TimePoint deadline) noexcept {
  if (const std::optional<KernelWait> wait = probe_.kernel_wait(); wait && !is_suspended()) {
    const Backtrace trace = walk_remote_stack(wait->stack_pointer, wait->instruction).trace;
    return probe_.kernel_wait() == wait ? trace : Backtrace();
  }
  if (!signals_are_prompt) return {};
  TraceRequest request;
  trace_request_.store(&request, std::memory_order_release);
  shared_signal_.install();
  const bool computes = probe_.is_runnable();
  if (computes) probe_.interrupt_computation();
  if (is_suspended()) wakeup_.set();
  if ((is_suspended() || computes) && request.answered.wait(deadline)) return request.trace;
  if (trace_request_.exchange(nullptr) == nullptr) request.answered.wait();
  return request.trace;
}

}  // namespace dunlin::detail
