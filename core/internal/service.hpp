// The life of a process that serves: it becomes ready, and later it is stopped, or hands over to a successor.
#pragma once

#include <dunlin/core/context.hpp>

namespace dunlin::detail {

/// Ends when a successor is accepting on this process's listeners, and this process is to drain.
[[nodiscard]] const Context& handover() noexcept;

/// Whether a signal or a successor has told the process to end.
[[nodiscard]] bool is_process_ending() noexcept;

/// For when goroutines that will not return keep it from that. It writes out the log first, and the status is 1.
[[noreturn]] void exit_without_waiting() noexcept;

}  // namespace dunlin::detail
