// Saying which goroutine overflowed its stack, where a bare SIGSEGV would say nothing.
#pragma once

#include "fiber/stack_arena.hpp"

namespace dunlin::detail {

class Machine;

/// Installs a handler, once. Every fault then goes on to the application's handler, or ends the process.
void watch_for_overflows() noexcept;

void report_overflow(const Machine& machine, const Stack& stack) noexcept;

}  // namespace dunlin::detail
