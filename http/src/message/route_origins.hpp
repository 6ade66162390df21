// A route as the runtime knows it, so that its messages name the route, and what it learns applies to that alone.
#pragma once

#include <dunlin/detail/respond.hpp>

#include <array>

#include "core/internal/request_scope.hpp"

namespace dunlin::http::detail {

/// One origin for each common method, and one for the rest. Any goroutine may use it.
class RouteOrigins {
 public:
  /// Call it before any user code. It may park; if it fails, answer with `no_thread`. `route` follows the method in a
  /// message, and is read only the first time.
  [[nodiscard]] bool enter(const http::Request& request, std::string_view route) const;

  [[nodiscard]] static http::Response no_thread();

 private:
  mutable std::array<dunlin::detail::OriginId, 8> ids_{};  // atomic; zero until it is needed
};

}  // namespace dunlin::http::detail
