#include <dunlin/http/router.hpp>

#include <fmt/ranges.h>

#include <set>

#include "message/access.hpp"
#include "message/failure.hpp"
#include "routing/route_tree.hpp"

namespace dunlin {
namespace detail {

struct RouterState {
  RouteTree tree;
  MiddlewareChain middleware;
};

/// One request's way through a router: two chains of middleware, and what they lead to.
struct Dispatch {
  const MiddlewareChain& outer;
  const MiddlewareChain& inner;
  HandlerRef handler;
};

namespace {

const MiddlewareChain no_middleware;

/// For a request that has no route. `near` are those that match its path.
http::Response refuse(const std::vector<const Route*>& near, const http::Request& request) {
  if (request.target() == "*") return {.status = 204};
  std::set<std::string_view> methods;
  for (const Route* route : near) {
    if (route->handler) methods.insert(route->method);
  }
  if (methods.empty()) return status_response(404);
  if (methods.contains("GET")) methods.insert("HEAD");
  methods.insert("OPTIONS");
  http::Response response = request.method() == "OPTIONS" ? http::Response{.status = 204} : status_response(405);
  response.headers.add("Allow", fmt::format("{}", fmt::join(methods, ", ")));
  return response;
}

}  // namespace
}  // namespace detail

namespace http {

using detail::Route;

Response Next::operator()(Request& request) const {
  const auto& [outer, inner, handler] = *dispatch_;
  if (position_ == outer.size() + inner.size()) return detail::respond_or_recover(handler, request);
  auto& middleware = *(position_ < outer.size() ? outer[position_] : inner[position_ - outer.size()]);
  const Next next(*dispatch_, position_ + 1);
  return detail::respond_or_recover([&](Request& passed) { return middleware(passed, next); }, request);
}

Router::Router() : state_(std::make_unique<detail::RouterState>()) {}
Router::Router(Router&& other) noexcept = default;
Router& Router::operator=(Router&& other) noexcept = default;
Router::~Router() = default;

Router& Router::add(std::string_view method, std::string_view pattern,
                    std::move_only_function<Response(Request&)> handler) {
  state_->tree.add({
      .method = std::string(method),
      .pattern = std::string(pattern),
      .handler = std::make_shared<decltype(handler)>(std::move(handler)),
      .middleware = {},
  });
  return *this;
}

Router& Router::add(std::move_only_function<Response(Request&, Next)> middleware) {
  state_->middleware.push_back(std::make_shared<decltype(middleware)>(std::move(middleware)));
  return *this;
}

// The routes join this tree, so that specificity, 405 and Allow work across the seam.
Router& Router::mount(std::string_view prefix, Router router) {
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  const detail::MiddlewareChain& chain = router.state_->middleware;
  const auto add_under_prefix = [&](Route route, std::string_view pattern) {
    route.pattern = fmt::format("{}{}", prefix, pattern);
    route.middleware.insert(route.middleware.begin(), chain.begin(), chain.end());
    if (!route.pattern.empty()) state_->tree.add(std::move(route));
  };
  for (const auto& route : router.state_->tree.routes()) {
    add_under_prefix(*route, route->pattern);
    if (route->pattern == "/") add_under_prefix(*route, "");
  }
  add_under_prefix({}, "");
  add_under_prefix({}, "/{...}");
  return *this;
}

Response Router::operator()(Request& request) const {
  const std::string_view path = request.raw_path();
  if (const Route* route = state_->tree.find(request.method(), path)) {
    detail::RequestAccess::set_route(request, route->pattern);
    if (state_->middleware.empty() && route->middleware.empty()) return (*route->handler)(request);
    return Next({state_->middleware, route->middleware, *route->handler}, 0)(request);
  }
  const std::vector<const Route*> near = state_->tree.find_all(path);
  const auto refuse = [&](Request& passed) { return detail::refuse(near, passed); };
  return Next({state_->middleware, near.empty() ? detail::no_middleware : near.front()->middleware, refuse},
              0)(request);
}

}  // namespace http
}  // namespace dunlin
