// Where a server or a pool stops a panic.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <string>

namespace dunlin::detail {

/// Runs `fn`. If it throws, logs "panic in `where()`", counts it, and returns `Errc::panicked`.
[[nodiscard]] Result<> recover(FunctionRef<void()> fn, FunctionRef<std::string()> where);

/// Adds one to `Stats::connection_errors`.
void count_connection_error() noexcept;

}  // namespace dunlin::detail
