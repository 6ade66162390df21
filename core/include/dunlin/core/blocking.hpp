/// @file
/// `blocking`: calling code that blocks its thread, without holding up other goroutines.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/blocking_call.hpp>

namespace dunlin {

/// Runs `fn` on an extra thread, waits for it, and returns its value. If `fn` throws, `blocking` rethrows the
/// exception.
///
/// ```cpp
/// const int status = blocking([] { return std::system("make"); });
/// ```
///
/// Use it for a synchronous client library, a lock of another runtime, or a system call that waits. The extra thread
/// has a full-size stack. `fn` can safely capture local variables by reference. On a plain thread, or if no thread can
/// be started, `blocking` calls `fn` directly.
template <std::invocable F>
  requires(!detail::is_result<detail::ValueOf<F>>)
detail::ValueOf<F> blocking(F&& fn) {
  return detail::call_blocking(fn);
}

/// Runs an `fn` that returns a Result on an extra thread, and waits for it. The compiler warns if you drop the Result.
template <std::invocable F>
  requires detail::is_result<detail::ValueOf<F>>
[[nodiscard]] detail::ValueOf<F> blocking(F&& fn) {
  return detail::call_blocking(fn);
}

/// Runs `fn` on an extra thread, and waits until it returns or `ctx` is cancelled. `fn` must own everything that it
/// uses.
///
/// If `ctx` is cancelled first, `blocking` fails with the context's error. An `fn` that has not started by then never
/// runs, and an `fn` that has started carries on without the caller. If no thread can be started, `blocking` fails with
/// `std::errc::resource_unavailable_try_again`.
///
/// The value of `fn` is returned as a Result, and a Result is not wrapped in a second one. If `fn` throws while the
/// caller is waiting, `blocking` rethrows the exception.
template <std::invocable F>
[[nodiscard]] detail::Flattened<detail::ValueOf<F>> blocking(const Context& ctx, F&& fn) {
  auto owned = std::make_unique<detail::BlockingCallOf<std::decay_t<F>>>(std::forward<F>(fn));
  auto& outcome = owned->outcome;
  std::unique_ptr<detail::BlockingCall> call = std::move(owned);
  DUNLIN_TRY(detail::run_blocking(ctx, call));
  return outcome.take_as_result();
}

}  // namespace dunlin
