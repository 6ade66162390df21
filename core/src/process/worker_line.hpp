// A worker's side of broadcasts among workers: see core/internal/workers.hpp.
#pragma once

#include <dunlin/detail/unique_fd.hpp>

#include <cstddef>

namespace dunlin::detail {

/// In a new worker, before it has a runtime.
void open_worker_line(UniqueFd line, std::size_t workers);
/// Ends the line's thread, before the process's static objects go.
void close_worker_line() noexcept;

/// Every WorkerListener of this process is told.
void tell_all_of_gap();

}  // namespace dunlin::detail
