#include "task/throw_trace.hpp"

#include <dunlin/core/defer.hpp>

#include <cxxabi.h>
#include <unwind.h>

#include "sched/machine.hpp"

// A frame with one of these must have nothing to clean up, so the sanitizers are kept out of it; and it must stay on
// the stack, so its call is not a tail call.
#define DUNLIN_WATCHFUL [[gnu::noinline, gnu::no_sanitize_address, gnu::no_sanitize_thread]]
#define DUNLIN_PERSONALITY(name) asm volatile(".cfi_personality 0x1b, " #name ::: "memory")

namespace dunlin::detail {
namespace {

/// Set while `throw_again` searches, which does not park.
DUNLIN_THREAD_LOCAL(first_throw, Backtrace*);

DUNLIN_THREAD_LOCAL(thrown_on_plain_thread, Backtrace*);

/// Where a trace waits between the search and the catch. Destructors may park in between.
DUNLIN_PER_THREAD Backtrace*& trace_in_flight() noexcept {
  not_pure();
  const Machine* machine = Machine::current();
  return machine != nullptr && machine->goroutine() != nullptr ? machine->goroutine()->fiber->thrown
                                                               : thrown_on_plain_thread.value;
}

DUNLIN_PER_THREAD void set_first_throw(Backtrace* trace) noexcept {
  first_throw.value = trace;
}

Backtrace* trace_of_search() noexcept {
  return new (std::nothrow) Backtrace(first_throw.value != nullptr ? *first_throw.value : Backtrace::here());
}

DUNLIN_WATCHFUL void call_and_trace(const FunctionRef<void()>& fn) {
  fn();
  DUNLIN_PERSONALITY(dunlin_trace_personality);
}

}  // namespace

extern "C" [[gnu::used, gnu::visibility("hidden")]] _Unwind_Reason_Code dunlin_trace_personality(
    int /*version*/, _Unwind_Action actions, _Unwind_Exception_Class /*kind*/, _Unwind_Exception* /*exception*/,
    _Unwind_Context* /*frame*/) {
  if ((actions & _UA_SEARCH_PHASE) != 0) delete std::exchange(trace_in_flight(), trace_of_search());
  return _URC_CONTINUE_UNWIND;
}

extern "C" [[gnu::used, gnu::visibility("hidden")]] _Unwind_Reason_Code dunlin_abort_personality(
    int /*version*/, _Unwind_Action /*actions*/, _Unwind_Exception_Class /*kind*/, _Unwind_Exception* exception,
    _Unwind_Context* /*frame*/) {
  std::unique_ptr<Backtrace> trace(trace_of_search());
  abi::__cxa_begin_catch(exception);
  report_fatal_panic({.exception = std::current_exception(), .trace = std::move(trace)});
}

DUNLIN_WATCHFUL Hibernator* run_or_abort(Goroutine& goroutine) {
  Hibernator* hibernator = goroutine.run();
  DUNLIN_PERSONALITY(dunlin_abort_personality);
  return hibernator;
}

Thrown catch_thrown(FunctionRef<void()> fn) noexcept {
  try {
    call_and_trace(fn);
    return {};
  } catch (...) {
    return {.exception = std::current_exception(),
            .trace = std::unique_ptr<Backtrace>(std::exchange(trace_in_flight(), nullptr))};
  }
}

void throw_again(Thrown thrown) {
  set_first_throw(thrown.trace.get());
  const Defer searched([] { set_first_throw(nullptr); });
  std::rethrow_exception(thrown.exception);
}

}  // namespace dunlin::detail
