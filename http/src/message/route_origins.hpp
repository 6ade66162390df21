// A route as the runtime knows it, so that its messages name the route, and what it learns applies to that alone.
#pragma once

#include <dunlin/detail/respond.hpp>

#include <array>

#include "core/internal/request_scope.hpp"

namespace dunlin::http::detail {

/// One origin for each common method, and one for the rest. Any goroutine may use it.
class RouteOrigins {
 public:
  /// Call it before any user code. It parks until the request's turn; if it fails, answer with `refusal_of`. `route`
  /// follows the method in a message, and is read only the first time. `priority` is the route's own.
  [[nodiscard]] bool enter(http::Request& request, std::string_view route, std::optional<Priority> priority = {}) const;

 private:
  mutable std::array<dunlin::detail::OriginId, 8> ids_{};  // atomic; zero until it is needed
};

[[nodiscard]] http::Response refusal_of(http::Request& request);

}  // namespace dunlin::http::detail
