// Functions that take a Context, or nothing.
#pragma once

#include <dunlin/core/context.hpp>

#include <concepts>

namespace dunlin::detail {

template <class F>
concept TakesContextOrNothing = std::invocable<std::decay_t<F>&, const Context&> || std::invocable<std::decay_t<F>&>;

template <class F>
decltype(auto) call_with_context(F& fn, const Context& ctx) {
  if constexpr (std::invocable<F&, const Context&>) {
    return fn(ctx);
  } else {
    return fn();
  }
}

template <class F>
using ContextCallResult = std::remove_cvref_t<decltype(call_with_context(std::declval<std::decay_t<F>&>(), Context()))>;

template <class T>
concept VoidOrResult = std::is_void_v<T> || std::convertible_to<T, Result<>>;

/// One that has nothing to return but an error.
template <class F>
concept Task = TakesContextOrNothing<F> && VoidOrResult<ContextCallResult<F>>;

template <Task F>
Result<> run_task(F& fn, const Context& ctx) {
  if constexpr (std::is_void_v<ContextCallResult<F>>) {
    call_with_context(fn, ctx);
    return {};
  } else {
    return call_with_context(fn, ctx);
  }
}

}  // namespace dunlin::detail
