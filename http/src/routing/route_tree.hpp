// Routes by path: a tree with a level for each segment.
#pragma once

#include <dunlin/http/router.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::detail {

using MiddlewareChain =
    std::vector<std::shared_ptr<std::move_only_function<http::Response(http::Request&, http::Next)>>>;

struct Route {
  static constexpr std::string_view any_method = "*";

  std::string method;  // empty for a mount's prefix, which has no handler and lends its middleware to 404s
  std::string pattern;
  std::shared_ptr<std::move_only_function<http::Response(http::Request&)>> handler;
  MiddlewareChain middleware;  // of the routers that it was mounted from
};

class RouteTree {
 public:
  RouteTree();
  RouteTree(const RouteTree&) = delete;
  RouteTree& operator=(const RouteTree&) = delete;
  ~RouteTree();

  /// Throws if the pattern is malformed, or the tree has a route for the same requests.
  void add(Route route);

  [[nodiscard]] const std::vector<std::unique_ptr<Route>>& routes() const noexcept { return routes_; }

  /// The most specific route for `method` that matches `path`, which is not decoded; or null.
  [[nodiscard]] const Route* find(std::string_view method, std::string_view path) const;

  /// The routes that match `path` under any method, the most specific first.
  [[nodiscard]] std::vector<const Route*> find_all(std::string_view path) const;

 private:
  struct Node;

  std::unique_ptr<Node> root_;
  std::vector<std::unique_ptr<Route>> routes_;
};

}  // namespace dunlin::detail
