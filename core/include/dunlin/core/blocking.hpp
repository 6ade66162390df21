// Calls that block their thread: a synchronous client library, a lock of another runtime, a system call that waits.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/blocking_call.hpp>

namespace dunlin {

/// Runs `fn` on an extra thread, which has a full-size stack, and parks until it has returned or thrown; then does the
/// same. `fn` may borrow from the caller. On a plain thread, or if no thread can be started, it is simply called.
template <std::invocable F>
  requires(!detail::is_result<detail::ValueOf<F>>)
detail::ValueOf<F> blocking(F&& fn) {
  return detail::call_blocking(fn);
}

template <std::invocable F>
  requires detail::is_result<detail::ValueOf<F>>
[[nodiscard]] detail::ValueOf<F> blocking(F&& fn) {
  return detail::call_blocking(fn);
}

/// The same, but fails with the context's error when that ends. A call that has not begun by then never does. One that
/// has goes on without the caller, so `fn` must own what it uses. A Result that it returns is not wrapped in another.
template <std::invocable F>
[[nodiscard]] detail::Flattened<detail::ValueOf<F>> blocking(const Context& ctx, F&& fn) {
  auto owned = std::make_unique<detail::BlockingCallOf<std::decay_t<F>>>(std::forward<F>(fn));
  auto& outcome = owned->outcome;
  std::unique_ptr<detail::BlockingCall> call = std::move(owned);
  DUNLIN_TRY(detail::run_blocking(ctx, call));
  return outcome.take_as_result();
}

}  // namespace dunlin
