// From whatever a handler does to a Response.
#pragma once

#include <dunlin/detail/function_ref.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <concepts>
#include <type_traits>

namespace dunlin::detail {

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

/// Calls `handler`, and turns a panic into a 500.
http::Response respond_or_recover(HandlerRef handler, http::Request& request);

}  // namespace dunlin::detail
