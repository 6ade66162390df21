#include "routing/route_tree.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "core/internal/log.hpp"
#include "message/head_rules.hpp"
#include "message/path.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

using Routes = std::vector<const Route*>;

[[noreturn]] void refuse(const Route& route, std::string_view why) {
  throw std::invalid_argument(printable(fmt::format("route {} {}: {}", route.method, route.pattern, why)));
}

void check(const Route& route) {
  if (route.options.timeout.value_or(1s) <= 0s || route.options.body_timeout.value_or(1s) <= 0s)
    refuse(route, "a timeout must be above zero");
  if (route.method != Route::any_method && !is_served_method(route.method)) {
    refuse(route, "the server does not route that method, and answers it with 501");
  }
  if (const std::string_view fault = fault_of_pattern(route.pattern); !fault.empty()) refuse(route, fault);
}

/// Joined to a folder, a value that starts with a slash would replace it.
bool fits_a_parameter(std::string_view segment) noexcept {
  return !segment.empty() && (segment.front() != '%' || leading_escape(segment) != '/');
}

const Route* with_method(const Routes& routes, std::string_view method) noexcept {
  for (const Route* route : routes) {
    if (is_same_text(route->method, method)) return route;
  }
  return nullptr;
}

}  // namespace

std::string_view fault_of_pattern(std::string_view pattern) {
  if (!pattern.starts_with('/')) return "a pattern must start with a slash";
  if (pattern.contains('?')) return "a pattern may not have a query; read the query with Request::query";
  if (climbs(pattern)) return "a pattern may not have a \"..\" segment";
  std::vector<std::string_view> names;
  while (!pattern.empty()) {
    const PatternSegment segment(take_segment(pattern));
    if (segment.name.find_first_of("{}") != std::string_view::npos)
      return "a parameter must be a whole segment, as in /users/{id}";
    if (segment.kind == PatternSegment::literal) continue;
    if (segment.name.empty()) return "a parameter needs a name";
    if (segment.kind == PatternSegment::rest && !pattern.empty()) return "{name...} must be the last segment";
    if (std::ranges::count(names, segment.name) != 0) return "two parameters have the same name";
    names.push_back(segment.name);
  }
  return {};
}

struct RouteTree::Node {
  /// Most segments differ in length, which is quicker to compare.
  struct ShortestFirst {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const noexcept {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  /// Offers `accept` each set of routes that matches `path`, the most specific first, until it takes one.
  /// With each it says whether all its parameters fit. No node is visited twice,
  /// and the depth is that of the longest pattern, whatever the path.
  template <class Accept>
  bool match(std::string_view path, Accept& accept, bool fits = true) const {
    if (path.empty()) return accept(ending_here, fits);
    const std::string_view segment = take_segment(path);
    // It is decoded after the split, so that "%2F" does not make two.
    const auto child = segment.contains('%') ? literals.find(percent_decode(segment)) : literals.find(segment);
    return (child != literals.end() && child->second->match(path, accept, fits)) ||
           (parameter && !segment.empty() && parameter->match(path, accept, fits && fits_a_parameter(segment))) ||
           accept(taking_the_rest, fits);
  }

  std::map<std::string, std::unique_ptr<Node>, ShortestFirst> literals;
  std::unique_ptr<Node> parameter;
  Routes ending_here;
  Routes taking_the_rest;
};

RouteTree::RouteTree() : root_(std::make_unique<Node>()) {}
RouteTree::~RouteTree() = default;

void RouteTree::add(Route route) {
  check(route);
  Node* node = root_.get();
  route.has_parameters = route.pattern.contains('{');
  route.takes_the_rest = route.pattern.ends_with("...}");
  route.fixed_segments = 0;
  for (std::string_view rest = route.pattern; !rest.empty(); ++route.fixed_segments) {
    const PatternSegment segment(take_segment(rest));
    if (segment.kind == PatternSegment::rest) break;
    auto& child =
        segment.kind == PatternSegment::literal ? node->literals[percent_decode(segment.name)] : node->parameter;
    if (!child) child = std::make_unique<Node>();
    node = child.get();
  }

  Routes& routes = route.takes_the_rest ? node->taking_the_rest : node->ending_here;
  if (const Route* rival = with_method(routes, route.method)) {
    refuse(route, fmt::format("it matches the same requests as {}", rival->pattern));
  }
  routes.push_back(routes_.emplace_back(std::make_unique<Route>(std::move(route))).get());
  if (!routes.back()->has_parameters) exact_.emplace(routes.back()->pattern, node);
}

RouteTree::Match RouteTree::match(std::string_view method, std::string_view path) const {
  const Route* found = nullptr;
  bool is_fit = true;
  auto accept = [&](const Routes& routes, bool fits) {
    is_fit = fits;
    found = with_method(routes, method);
    if (found == nullptr && method == "HEAD") found = with_method(routes, "GET");
    if (found == nullptr) found = with_method(routes, Route::any_method);
    return found != nullptr;
  };
  if (path.starts_with('/')) root_->match(path, accept);
  return {found, is_fit};
}

// A less specific route does not get what this one refuses, since it may lack this one's middleware.
const Route* RouteTree::find(std::string_view method, std::string_view path) const {
  if (const auto exact = exact_.find(path); exact != exact_.end()) {
    if (const Route* route = with_method(exact->second->ending_here, method)) return route;
  }
  const auto [route, fits] = match(method, path);
  return route != nullptr && route->has_parameters && (!fits || climbs(path)) ? nullptr : route;
}

Routes RouteTree::find_all(std::string_view path) const {
  Routes found;
  auto accept = [&](const Routes& routes, bool fits) {
    if (!fits) return !routes.empty();
    found.insert(found.end(), routes.begin(), routes.end());
    return false;
  };
  if (path.starts_with('/')) root_->match(path, accept);
  return found;
}

}  // namespace dunlin::http::detail
