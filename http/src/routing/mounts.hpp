// The prefixes at which routers are mounted, and which of them a request is under.
#pragma once

#include <boost/container/small_vector.hpp>
#include <span>
#include <string>
#include <vector>

#include "routing/route.hpp"

namespace dunlin::http::detail {

struct Mount {
  std::string prefix;  // a pattern with no `{name...}` and no final slash
  Rank rank;
  MiddlewareChain middleware;
  bool has_routes;
};

/// The mounts whose middleware is to run for one request, the outermost first.
struct Guards {
  struct Match {
    const Mount* mount;
    std::string_view path;  // the reading of the request's path that is under the prefix
  };

  boost::container::small_vector<Match, 4> matches;

  /// The readings give a parameter of a prefix several values, so the middleware could approve one and the handler act
  /// on another.
  enum class Dispute : std::uint8_t {
    none,
    settled_by_route,  // which has that segment as a parameter too, and so only the whole path is in doubt
    open,
  };
  Dispute dispute = Dispute::none;
};

class Mounts {
 public:
  /// Adds those that one router brings. Throws if one of them is ambiguous beside those that are here.
  void add(std::vector<Mount> mounts);

  [[nodiscard]] const std::vector<Mount>& all() const noexcept { return mounts_; }
  [[nodiscard]] bool have_middleware() const noexcept { return have_middleware_; }

  /// `readings` are those of a request's path, the router's own first. `route` is the one that answers, or null.
  [[nodiscard]] Guards guards_of(std::span<const std::string_view> readings, const Route* route) const;

 private:
  std::vector<Mount> mounts_;  // the outermost first
  bool have_middleware_ = false;
};

}  // namespace dunlin::http::detail
