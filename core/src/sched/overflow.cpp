#include "sched/overflow.hpp"

#include <pthread.h>

#include <ctime>

#include "base/runtime_log.hpp"
#include "sched/machine.hpp"

namespace dunlin::detail {
namespace {

void on_fault(int signal, siginfo_t* info, void* context) noexcept;

constinit SharedSignal faults(SIGSEGV, on_fault);

void on_fault(int /*signal*/, siginfo_t* info, void* context) noexcept {
  const Machine* machine = Machine::current();
  if (machine != nullptr && machine->goroutine() != nullptr && machine->goroutine()->fiber != nullptr) {
    const Stack& stack = machine->goroutine()->fiber->stack;
    const char* address = static_cast<const char*>(info->si_addr);
    if (address < stack.bottom && address >= stack.bottom - Stack::guard_size) report_overflow(*machine, stack);
  }
  faults.forward(info, context);
}

/// That takes malloc, inside which the stack may have overflowed; so a timer ends the process if it hangs.
void write_frames(Backtrace trace) noexcept {
  sigevent fault{};
  fault.sigev_notify = SIGEV_SIGNAL;
  fault.sigev_signo = SIGSEGV;
  const itimerspec patience{.it_interval = {}, .it_value = {.tv_sec = 20, .tv_nsec = 0}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &fault, &timer) != 0) return;
  timer_settime(timer, 0, &patience, nullptr);
  const auto write = [](void* frames) -> void* {
    write_last_words("its frames:" + static_cast<Backtrace*>(frames)->describe());
    return nullptr;
  };
  if (pthread_t thread{}; pthread_create(&thread, nullptr, write, &trace) == 0) pthread_join(thread, nullptr);
  timer_delete(timer);
}

}  // namespace

void watch_for_overflows() noexcept {
  if (static std::atomic_flag installed; installed.test_and_set()) return;
  flush_stderr_at_crash();  // first, so that a fault is passed on to that
  faults.install();
}

void report_overflow(const Machine& machine, const Stack& stack) noexcept {
  log_from_runtime<Severity::fatal>(
      "{} overflowed its {} KiB stack; look for deep recursion or a large local variable in the frames below, or raise "
      "Options::stack_size or GoOptions::stack_size",
      machine.culprit(), stack.size >> 10);
  write_frames(Backtrace::here_without_repeats());
}

}  // namespace dunlin::detail
