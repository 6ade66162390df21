// From whatever a handler does to a Response.
#pragma once

#include <dunlin/detail/function_ref.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace dunlin::http::detail {

using HandlerRef = FunctionRef<http::Response(http::Request&)>;

template <class F, class... Args>
concept ReturnsResponse =
    std::invocable<F&, Args...> && std::convertible_to<std::invoke_result_t<F&, Args...>, Result<http::Response>>;

/// The answer to a request whose handler returned `error`, which is logged if the client will not see its text.
http::Response error_response(const Error& error, const http::Request& request);

/// Calls a handler or a middleware, and turns an error that it returns into a Response.
template <class F, class... Rest>
http::Response respond(F& fn, http::Request& request, Rest... rest) {
  if constexpr (std::same_as<std::invoke_result_t<F&, http::Request&, Rest...>, http::Response>) {
    return fn(request, rest...);
  } else {
    Result<http::Response> result = fn(request, rest...);
    return result ? *std::move(result) : error_response(result.error(), request);
  }
}

// A constraint that fails takes pages to say so. These two say it in a line, and compile nothing further.

template <class F>
http::Response respond_as_handler(F& fn, http::Request& request) {
  constexpr bool is_handler = ReturnsResponse<F, http::Request&>;
  static_assert(is_handler, "a handler takes (http::Request&), and returns http::Response or Result<http::Response>");
  if constexpr (is_handler) return respond(fn, request);
  std::unreachable();
}

template <class F, class Next>
http::Response respond_as_middleware(F& fn, http::Request& request, Next next) {
  constexpr bool is_middleware = ReturnsResponse<F, http::Request&, Next>;
  static_assert(
      is_middleware,
      "a middleware takes (http::Request&, http::Next), and returns http::Response or Result<http::Response>");
  if constexpr (is_middleware) return respond(fn, request, next);
  std::unreachable();
}

/// Calls `handler`, and turns a panic into a 500.
http::Response respond_or_recover(HandlerRef handler, http::Request& request);

}  // namespace dunlin::http::detail
