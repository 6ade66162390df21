#pragma once

#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/respond.hpp>

namespace dunlin::http::detail {

/// Gives the request's Context a timeout while `handler` runs. The time that the request has waited counts.
inline http::Response respond_within(Duration limit, HandlerRef handler, http::Request& request) {
  const Context outer = request.context();
  request.set_context(outer.with_timeout(limit == Duration::max() ? limit : limit - request.waited()));
  http::Response response = handler(request);
  // The middleware outside keeps its own time, and sees the values that were added.
  request.set_context(with_values_of(outer, request.context()));
  return response;
}

}  // namespace dunlin::http::detail
