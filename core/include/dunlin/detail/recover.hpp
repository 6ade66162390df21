// Where a server or a pool stops a panic.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/backtrace.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <exception>
#include <memory>
#include <string>

namespace dunlin::detail {

/// An exception, and the stack as it was when it was thrown.
struct Thrown {
  explicit operator bool() const noexcept { return exception || trace; }

  std::exception_ptr exception;
  std::unique_ptr<Backtrace> trace;
};

/// Runs `fn`, and returns what it throws, if it does.
Thrown catch_thrown(FunctionRef<void()> fn) noexcept;

/// Throws it from here. A report of it still shows where it first came from.
[[noreturn]] void throw_again(Thrown thrown);

/// Runs `fn`. If it throws, parks to log "panic in `where()`" with the backtrace, counts it, and returns
/// `Errc::panicked`.
[[nodiscard]] Result<> recover(FunctionRef<void()> fn, FunctionRef<std::string()> where);

/// The same, for a function that has an error of its own to return.
[[nodiscard]] inline Result<> recover_result(FunctionRef<Result<>()> fn, FunctionRef<std::string()> where) {
  Result<> result;
  DUNLIN_TRY(recover([&] { result = fn(); }, where));
  return result;
}

/// Adds one to `Stats::connection_errors`.
void count_connection_error() noexcept;

}  // namespace dunlin::detail
