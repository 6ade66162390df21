#pragma once

#include <boost/container/small_vector.hpp>

#include "routing/mounts.hpp"
#include "routing/route.hpp"

namespace dunlin::http::detail {

/// One request's way through a router: its middleware in order, and what that leads to.
struct Dispatch {
  struct Step {
    ErasedMiddleware* middleware;
    ParameterScope scope;
  };

  /// `route` lends its middleware and its parameters, and may be null.
  Dispatch(const http::Request& request, const MiddlewareChain& outermost, const Guards& guards, const Route* route,
           HandlerRef last);

  [[nodiscard]] http::Response run(http::Request& request, std::size_t position = 0) const;

  boost::container::small_vector<Step, 12> steps;
  std::size_t first_own_step = 0;  // from here on, they are the route's alone
  ParameterScope scope;
  HandlerRef handler;
};

}  // namespace dunlin::http::detail
