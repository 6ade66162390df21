// Where a server or a pool stops a panic.
#pragma once

#include <dunlin/core/context.hpp>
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

/// `Errc::panicked`, with the exception's type and text.
Error error_of_panic(const Thrown& thrown);

/// Counts it, and parks to log "panic in `where`" with the backtrace.
void report_panic(const Thrown& thrown, std::string_view where, const Context* ctx = nullptr);

/// Runs `fn`. If it throws, reports that as a panic in `where()`, and returns `Errc::panicked`.
[[nodiscard]] Result<> recover(FunctionRef<void()> fn, FunctionRef<std::string()> where, const Context* ctx = nullptr);

/// Adds one to `Stats::connection_errors`.
void count_connection_error() noexcept;

}  // namespace dunlin::detail
