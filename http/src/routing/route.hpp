// What a Router is made of.
#pragma once

#include <dunlin/http/router.hpp>

#include <algorithm>
#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "message/route_origins.hpp"

namespace dunlin::http::detail {

using MiddlewareChain = std::vector<std::shared_ptr<ErasedMiddleware>>;

/// Where the middleware of a mount or a group runs among that of others: the lesser is outside.
struct Rank {
  friend auto operator<=>(const Rank&, const Rank&) = default;

  /// Once its router has been added to another, under a prefix of that many segments.
  [[nodiscard]] Rank under(std::size_t segments) const noexcept { return {depth + segments, nesting + 1}; }

  std::size_t depth = 0;    // the segments of its prefix
  std::size_t nesting = 0;  // the mounts and groups that it is inside
};

struct Route {
  static constexpr std::string_view any_method = "*";

  struct Group {
    Rank rank;
    MiddlewareChain middleware;
  };

  /// Whether all the middleware of `other` runs for this route too.
  [[nodiscard]] bool has_middleware_of(const Route& other) const {
    const auto is_shared = [this](const Group& group) {
      return std::ranges::find(groups, group.middleware, &Group::middleware) != groups.end();
    };
    return (other.middleware.empty() || other.middleware == middleware) && std::ranges::all_of(other.groups, is_shared);
  }

  std::string method;
  std::string pattern;
  std::shared_ptr<ErasedHandler> handler;
  std::shared_ptr<const Operation> operation = {};
  std::vector<Group> groups = {};   // that it is in, the outermost first
  MiddlewareChain middleware = {};  // its own, which is innermost
  http::RouteOptions options = {};
  RouteOrigins origins = {};

  // RouteTree works these out from the pattern.
  bool has_parameters = false;
  bool takes_the_rest = false;
  std::size_t fixed_segments = 0;  // all but a final `{name...}`
};

}  // namespace dunlin::http::detail
