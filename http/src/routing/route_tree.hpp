// Routes by path: a tree with a level for each segment.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "message/short_text.hpp"
#include "routing/route.hpp"

namespace dunlin::http::detail {

/// Why `pattern` cannot be one, or nothing.
[[nodiscard]] std::string_view fault_of_pattern(std::string_view pattern);

class RouteTree {
 public:
  RouteTree();
  RouteTree(const RouteTree&) = delete;
  RouteTree& operator=(const RouteTree&) = delete;
  ~RouteTree();

  /// Throws if no request could reach the route, or the tree has a route for the same requests.
  void add(Route route);

  [[nodiscard]] const std::vector<std::unique_ptr<Route>>& routes() const noexcept { return routes_; }

  struct Match {
    const Route* route;
    bool fits;  // no `{name}` starts with an encoded slash
  };

  /// The most specific route for `method` that matches `path`, which is not decoded; or null.
  [[nodiscard]] Match match(std::string_view method, std::string_view path) const;

  /// The same, but a path that climbs or does not fit has none.
  [[nodiscard]] const Route* find(std::string_view method, std::string_view path) const;

  /// The routes that match `path` under any method, the most specific first.
  [[nodiscard]] std::vector<const Route*> find_all(std::string_view path) const;

 private:
  struct Node;

  std::unique_ptr<Node> root_;
  std::vector<std::unique_ptr<Route>> routes_;
  /// The nodes that literals alone lead to, by pattern. Most requests end at one, and need no walk.
  boost::unordered_flat_map<std::string_view, const Node*, ShortHash, ShortEqual> exact_;
};

}  // namespace dunlin::http::detail
