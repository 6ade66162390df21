#include "routing/route_tree.hpp"

#include <dunlin/detail/log.hpp>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::detail {
namespace {

using Routes = std::vector<const Route*>;

[[noreturn]] void refuse(const Route& route, std::string_view why) {
  throw std::invalid_argument(printable(fmt::format("route {} {}: {}", route.method, route.pattern, why)));
}

void check(const Route& route) {
  if (route.handler && !is_token(route.method)) refuse(route, "that is not a method");
  if (!route.pattern.starts_with('/')) refuse(route, "a pattern starts with a slash");
  std::vector<std::string_view> names;
  for (std::string_view rest = route.pattern; !rest.empty();) {
    const PatternSegment segment(take_segment(rest));
    if (segment.name.find_first_of("{}") != std::string_view::npos) refuse(route, "a parameter is a whole segment");
    if (segment.kind == PatternSegment::literal) continue;
    if (segment.name.empty() && route.handler) refuse(route, "a parameter needs a name");
    if (segment.kind == PatternSegment::rest && !rest.empty()) refuse(route, "{name...} comes last");
    if (std::ranges::count(names, segment.name) != 0) refuse(route, "two parameters have one name");
    names.push_back(segment.name);
  }
}

const Route* with_method(const Routes& routes, std::string_view method) noexcept {
  const auto found = std::ranges::find(routes, method, &Route::method);
  return found != routes.end() ? *found : nullptr;
}

}  // namespace

struct RouteTree::Node {
  /// Most segments differ in length, which is quicker to compare.
  struct ShortestFirst {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const noexcept {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  /// Offers `accept` each set of routes that matches `path`, the most specific first, until it takes one.
  /// No node is visited twice, and the depth is that of the longest pattern, whatever the path.
  template <class Accept>
  bool match(std::string_view path, Accept& accept) const {
    if (path.empty()) return accept(ending_here);
    const std::string_view segment = take_segment(path);
    // It is decoded after the split, so that "%2F" does not make two.
    const auto child = segment.contains('%') ? literals.find(percent_decode(segment)) : literals.find(segment);
    return (child != literals.end() && child->second->match(path, accept)) ||
           (parameter && !segment.empty() && parameter->match(path, accept)) || accept(taking_the_rest);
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
  Routes* routes = nullptr;
  for (std::string_view rest = route.pattern; !rest.empty();) {
    const PatternSegment segment(take_segment(rest));
    if (segment.kind == PatternSegment::rest) {
      routes = &node->taking_the_rest;
      break;
    }
    auto& child = segment.kind == PatternSegment::literal ? node->literals[std::string(segment.name)] : node->parameter;
    if (!child) child = std::make_unique<Node>();
    node = child.get();
  }
  if (routes == nullptr) routes = &node->ending_here;
  if (const Route* rival = with_method(*routes, route.method); rival != nullptr && route.handler) {
    refuse(route, fmt::format("it matches the same requests as {}", rival->pattern));
  }
  routes->push_back(routes_.emplace_back(std::make_unique<Route>(std::move(route))).get());
}

const Route* RouteTree::find(std::string_view method, std::string_view path) const {
  const Route* found = nullptr;
  auto accept = [&](const Routes& routes) {
    found = with_method(routes, method);
    if (found == nullptr && method == "HEAD") found = with_method(routes, "GET");
    if (found == nullptr) found = with_method(routes, Route::any_method);
    return found != nullptr;
  };
  if (path.starts_with('/')) root_->match(path, accept);
  return found;
}

Routes RouteTree::find_all(std::string_view path) const {
  Routes found;
  auto accept = [&](const Routes& routes) {
    found.insert(found.end(), routes.begin(), routes.end());
    return false;
  };
  if (path.starts_with('/')) root_->match(path, accept);
  return found;
}

}  // namespace dunlin::detail
