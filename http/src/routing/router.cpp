#include <dunlin/core/mutex.hpp>
#include <dunlin/http/router.hpp>

#include <fmt/ranges.h>

#include <mutex>
#include <set>
#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/access.hpp"
#include "message/failure.hpp"
#include "message/path.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"
#include "message/time_limit.hpp"
#include "routing/dispatch.hpp"
#include "routing/mounts.hpp"
#include "routing/route_tree.hpp"

namespace dunlin {
namespace http::detail {

struct RouterState {
  RouteTree tree;
  MiddlewareChain middleware;
  Mounts mounts;
  RouteOrigins unmatched;
  bool is_plain = true;  // no middleware: its own, a mount's, a group's or a route's

  /// Those of its routes under the routes of outer routers. The metrics expect a label to stay where it is.
  std::set<std::string> labels;  // labels_mutex
  Mutex labels_mutex;
};

namespace {

enum class Joining : bool { mount, group };

void inherit(http::RouteOptions& own, const http::RouteOptions& outer) {
  if (!own.max_body) own.max_body = outer.max_body;
  if (!own.body_timeout) own.body_timeout = outer.body_timeout;
  if (!own.timeout) own.timeout = outer.timeout;
  if (!own.priority) own.priority = outer.priority;
}

/// The routes join the outer tree, so that specificity, 405 and Allow work across the seam.
void join(RouterState& outer, std::string_view prefix, const RouterState& inner, Joining how,
          const http::RouteOptions& options) {
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  if (const std::string_view fault = fault_of_pattern(fmt::format("{}/", prefix)); !fault.empty()) {
    throw std::invalid_argument(printable(fmt::format("the prefix {}: {}", prefix, fault)));
  }
  const Rank rank{.depth = static_cast<std::size_t>(std::ranges::count(prefix, '/'))};

  std::vector<Mount> mounts = inner.mounts.all();
  for (Mount& mount : mounts) {
    mount.prefix.insert(0, prefix);
    mount.rank = mount.rank.under(rank.depth);
    // It was written inside the group's middleware and may rely on that, also when a route outside the group answers.
    if (how == Joining::group && !mount.middleware.empty()) {
      mount.middleware.insert(mount.middleware.begin(), inner.middleware.begin(), inner.middleware.end());
    }
  }
  if (how == Joining::mount)
    mounts.push_back({std::string(prefix), rank, inner.middleware, !inner.tree.routes().empty()});
  outer.mounts.add(std::move(mounts));
  outer.is_plain &= inner.is_plain;

  for (const auto& given : inner.tree.routes()) {
    Route route = *given;
    route.pattern.insert(0, prefix);
    route.origins = {};
    inherit(route.options, options);
    for (Route::Group& group : route.groups) group.rank = group.rank.under(rank.depth);
    if (how == Joining::group && !inner.middleware.empty())
      route.groups.insert(route.groups.begin(), {rank, inner.middleware});
    outer.tree.add(route);
    if (given->pattern != "/" || prefix.empty()) continue;
    route.pattern = prefix;
    outer.tree.add(std::move(route));
  }
}

/// Of two patterns that match one path: each segment from the one that says more about it, or else from `outer`.
std::string combine_patterns(std::string_view outer, std::string_view inner) {
  std::string combined;
  while (!outer.empty() && !inner.empty()) {
    const std::string_view rest_of_outer = outer;
    const std::string_view rest_of_inner = inner;
    const std::string_view of_outer = take_segment(outer);
    const std::string_view of_inner = take_segment(inner);
    if (PatternSegment(of_inner).kind == PatternSegment::rest) return combined.append(rest_of_outer);
    if (PatternSegment(of_outer).kind == PatternSegment::rest) return combined.append(rest_of_inner);
    combined.append("/").append(PatternSegment(of_inner).kind == PatternSegment::literal ? of_inner : of_outer);
  }
  return combined;
}

void note_route(RouterState& router, http::Request& request, const Route& route) {
  if (request.route().empty()) return RequestAccess::set_route(request, route.pattern);
  std::string label = combine_patterns(request.route(), route.pattern);
  const std::scoped_lock lock(router.labels_mutex);
  RequestAccess::nest_route(request, route.pattern, *router.labels.insert(std::move(label)).first);
}

std::vector<http::SecurityScheme> security_of(const RouterState& router, const Route& route) {
  std::vector<http::SecurityScheme> schemes;
  const auto add = [&schemes](const MiddlewareChain& chain) {
    for (const auto& each : chain) {
      if (each->scheme && std::ranges::count(schemes, *each->scheme) == 0) schemes.push_back(*each->scheme);
    }
  };
  add(router.middleware);
  const std::string_view pattern = route.pattern;
  for (const Guards::Match& match : router.mounts.guards_of({&pattern, 1}, &route).matches)
    add(match.mount->middleware);
  for (const Route::Group& group : route.groups) add(group.middleware);
  add(route.middleware);
  return schemes;
}

/// For a request that has no route.
http::Response refuse(const RouteTree& tree, const http::Request& request) {
  if (request.target() == "*") return {.status = 204};
  if (climbs(request.raw_path())) return status_response(404, climbing_complaint);

  std::set<std::string_view> methods;
  for (const Route* route : tree.find_all(request.raw_path())) methods.insert(route->method);
  if (methods.empty()) return status_response(404);
  methods.erase(Route::any_method);
  if (methods.contains("GET")) methods.insert("HEAD");
  methods.insert("OPTIONS");

  http::Response response = request.method() == "OPTIONS" ? http::Response{.status = 204} : status_response(405);
  response.headers.add("Allow", fmt::format("{}", fmt::join(methods, ", ")));
  return response;
}

/// The route that a browser's preflight asks about, whose middleware may include `cors`; or null.
const Route* route_in_question(const RouteTree& tree, const http::Request& request) {
  if (request.method() != "OPTIONS") return nullptr;
  const std::optional<std::string_view> method = request.headers().get("Access-Control-Request-Method");
  return method ? tree.find(*method, request.raw_path()) : nullptr;
}

/// Whether `route` would pass on a path that, read another way, belongs to a route with middleware that it lacks.
bool evades_middleware(const RouteTree& tree, const http::Request& request, const Route& route,
                       std::span<const std::string_view> readings) {
  const auto guarded_rival = [&](std::string_view path) {
    const Route* rival = tree.match(request.method(), path).route;
    return rival != nullptr && !route.has_middleware_of(*rival) ? rival : nullptr;
  };
  // Express ignores case, and a final slash. Any path would be such a spelling of "/{name}".
  const auto is_guarded_loosely = [&](std::string_view path) {
    const std::string loose = in_lower_case(path.substr(0, path.find_last_not_of('/') + 1));
    const Route* rival = loose != path ? guarded_rival(loose) : nullptr;
    return rival != nullptr && rival->fixed_segments > route.fixed_segments && !rival->pattern.starts_with("/{");
  };
  const auto is_guarded = [&](std::string_view path) {
    return guarded_rival(path) != nullptr || guarded_rival(fmt::format("{}/", path)) != nullptr;
  };
  return route.takes_the_rest &&
         (std::ranges::any_of(readings.subspan(1), is_guarded) || std::ranges::any_of(readings, is_guarded_loosely));
}

/// A request that is refused passes through the middleware too, so that it is logged and gets its CORS headers.
[[gnu::noinline]] http::Response dispatch(RouterState& router, const Route* route, http::Request& request) {
  const bool is_nested = !request.route().empty();
  if (route != nullptr) note_route(router, request, *route);
  const bool has_turn = route != nullptr ? route->origins.enter(request, request.route(), route->options.priority)
                                         : router.unmatched.enter(request, "with no route");

  boost::container::small_vector<std::string_view, 1> readings = {request.raw_path()};
  const bool takes_the_rest = route != nullptr && route->takes_the_rest;
  if (takes_the_rest || router.mounts.have_middleware()) {
    for (std::string& each : other_readings(request.raw_path(), takes_the_rest ? route->fixed_segments : 0)) {
      readings.push_back(RequestAccess::keep(request, std::move(each)));
    }
  }
  const std::span all_readings(readings.data(), readings.size());
  const Guards guards = router.mounts.guards_of(all_readings, route);
  if (guards.dispute != Guards::Dispute::none) RequestAccess::path_is_disputed(request) = true;

  // Before any middleware, which may read the body.
  const http::RouteOptions options = route != nullptr ? route->options : http::RouteOptions();
  RequestHead& head = RequestAccess::head(request);
  head.max_body = std::min(options.max_body.value_or(head.max_body), is_nested ? head.max_body : SIZE_MAX);
  head.body_timeout = options.body_timeout.value_or(head.body_timeout);

  const auto answer = [&](http::Request& passed) {
    if (!has_turn) return refusal_of(passed);
    if (head.body_is_too_large()) return failure_response(body_too_large(head.max_body).error());
    if (route == nullptr) return refuse(router.tree, passed);
    if (guards.dispute == Guards::Dispute::open || evades_middleware(router.tree, passed, *route, all_readings)) {
      return status_response(400, ambiguity_complaint);
    }
    return (*route->handler)(passed);
  };
  const auto run_chain = [&](http::Request& given) {
    const Route* asked_about = route_in_question(router.tree, given);
    const auto catch_all = [&](http::Request& passed) { return Dispatch(passed, {}, {}, route, answer).run(passed); };
    // A catch-all gets a preflight only if the middleware of the route in question does not answer it.
    if (asked_about != nullptr && route != nullptr && route->method == Route::any_method &&
        !route->has_middleware_of(*asked_about)) {
      return Dispatch(given, router.middleware, guards, asked_about, catch_all).run(given);
    }
    return Dispatch(given, router.middleware, guards, route != nullptr ? route : asked_about, answer).run(given);
  };
  if (!options.timeout) return run_chain(request);
  RequestAccess::has_route_timeout(request) = true;
  return respond_within(*options.timeout, run_chain, request);
}

}  // namespace
}  // namespace http::detail

namespace http {

using detail::RequestAccess;

Router::Router() : state_(std::make_unique<detail::RouterState>()) {}
Router::Router(Router&& other) noexcept = default;
Router& Router::operator=(Router&& other) noexcept = default;
Router::~Router() = default;

Router& Router::add(std::string_view method, std::string_view pattern, detail::RouteSteps steps) {
  detail::Route route{
      .method = std::string(method),
      .pattern = std::string(pattern),
      .handler = std::make_shared<detail::ErasedHandler>(std::move(steps.handler)),
      .operation = std::move(steps.operation),
      .options = steps.options,
  };
  for (detail::ErasedMiddleware& each : steps.middleware) {
    route.middleware.push_back(std::make_shared<detail::ErasedMiddleware>(std::move(each)));
  }
  state_->is_plain &= route.middleware.empty();
  state_->tree.add(std::move(route));
  return *this;
}

Router& Router::add(detail::ErasedMiddleware middleware) {
  state_->middleware.push_back(std::make_shared<detail::ErasedMiddleware>(std::move(middleware)));
  state_->is_plain = false;
  return *this;
}

Router& Router::mount(std::string_view prefix, Router router, const RouteOptions& options) {
  detail::join(*state_, prefix, *router.state_, detail::Joining::mount, options);
  return *this;
}

Router& Router::group(std::string_view prefix, Router router, const RouteOptions& options) {
  detail::join(*state_, prefix, *router.state_, detail::Joining::group, options);
  return *this;
}

std::vector<RouteInfo> Router::routes() const {
  std::vector<RouteInfo> all;
  for (const auto& route : state_->tree.routes())
    all.push_back(
        {route->method, route->pattern, route->options, detail::security_of(*state_, *route), route->operation});
  return all;
}

Response Router::operator()(Request& request) const {
  const detail::Route* route = state_->tree.find(request.method(), request.raw_path());
  const bool needs_only_the_handler = route != nullptr && state_->is_plain && route->options == RouteOptions() &&
                                      request.route().empty() && !RequestAccess::head(request).body_is_too_large();
  if (!needs_only_the_handler) return detail::dispatch(*state_, route, request);
  RequestAccess::set_route(request, route->pattern);
  return route->origins.enter(request, route->pattern) ? (*route->handler)(request) : detail::refusal_of(request);
}

}  // namespace http
}  // namespace dunlin
