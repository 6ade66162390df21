#include "sched/overflow.hpp"

#include <tuple>

#include "base/runtime_log.hpp"
#include "sched/machine.hpp"

namespace dunlin::detail {
namespace {

void on_fault(int signal, siginfo_t* info, void* context) noexcept;

constinit SharedSignal faults(SIGSEGV, on_fault);

void on_fault(int signal, siginfo_t* info, void* context) noexcept {
  const Machine* machine = Machine::current();
  if (machine != nullptr && machine->goroutine() != nullptr && machine->goroutine()->fiber != nullptr) {
    const Stack& stack = machine->goroutine()->fiber->stack;
    const char* address = static_cast<const char*>(info->si_addr);
    if (address < stack.bottom && address >= stack.bottom - Stack::guard_size) report_overflow(*machine, stack);
  }
  if (faults.forward(info, context)) return;
  // It is delivered when this returns, so a core file shows the fault and not the handler.
  std::ignore = std::signal(signal, SIG_DFL);
  std::ignore = std::raise(signal);
}

}  // namespace

void watch_for_overflows() noexcept {
  if (static std::atomic_flag installed; !installed.test_and_set()) faults.install();
}

void report_overflow(const Machine& machine, const Stack& stack) noexcept {
  log_from_runtime<Severity::fatal>(
      "goroutine {}, started at {}:{}, overflowed its {} KiB stack; raise Options::stack_size, or "
      "GoOptions::stack_size",
      machine.goroutine_id(), machine.spawn_site().file_name(), machine.spawn_site().line(), stack.size >> 10);
}

}  // namespace dunlin::detail
