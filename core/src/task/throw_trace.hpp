// Seeing the stack of a throw.
//
// By the time a catch block runs, the frames that threw are gone. But the unwinder first *searches* for a handler, and
// asks each frame's personality routine on the way; and during that search the stack is whole. So these functions have
// personalities of their own. Hooking __cxa_throw instead would tax the throws that the application catches itself.
#pragma once

#include <dunlin/detail/recover.hpp>

#include "sched/goroutine.hpp"

namespace dunlin::detail {

/// Runs the goroutine's function. If that throws, calls `report_fatal_panic` without unwinding: a destructor could wait
/// for ever, and a core file should show the throw.
Hibernator* run_or_abort(Goroutine& goroutine);

[[noreturn]] void report_fatal_panic(const Thrown& thrown) noexcept;

}  // namespace dunlin::detail
