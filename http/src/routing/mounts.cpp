#include "routing/mounts.hpp"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "core/internal/log.hpp"
#include "message/pattern.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

enum class LetterCase : bool { matters, is_ignored };

bool is_same_segment(std::string_view a, std::string_view b, LetterCase letter_case) {
  const auto equal = [=](std::string_view x, std::string_view y) {
    return letter_case == LetterCase::matters ? x == y : equal_in_any_case(x, y);
  };
  return a.contains('%') || b.contains('%') ? equal(percent_decode(a), percent_decode(b)) : equal(a, b);
}

bool is_under(std::string_view prefix, std::string_view path, LetterCase letter_case) {
  while (!prefix.empty()) {
    if (!path.starts_with('/')) return false;
    const PatternSegment wanted(take_segment(prefix));
    const std::string_view given = take_segment(path);
    const bool is_literal = wanted.kind == PatternSegment::literal;
    if (is_literal ? !is_same_segment(wanted.name, given, letter_case) : given.empty()) return false;
  }
  return true;
}

/// Both paths are under `prefix`.
bool agree_on_parameters(std::string_view prefix, std::string_view one, std::string_view other) {
  while (!prefix.empty()) {
    const bool is_literal = PatternSegment(take_segment(prefix)).kind == PatternSegment::literal;
    if (take_segment(one) != take_segment(other) && !is_literal) return false;
  }
  return true;
}

/// The segments of `prefix`, with an empty one for each parameter. So a parameter sorts before a literal.
std::vector<std::string> shape_of(std::string_view prefix) {
  std::vector<std::string> shape;
  while (!prefix.empty()) {
    const PatternSegment segment(take_segment(prefix));
    shape.push_back(segment.kind == PatternSegment::literal ? '/' + percent_decode(segment.name) : "");
  }
  return shape;
}

void check_beside(const Mount& added, const Mount& other) {
  const bool has_middleware = !added.middleware.empty() || !other.middleware.empty();
  if (!has_middleware || !added.has_routes || !other.has_routes || shape_of(added.prefix) != shape_of(other.prefix))
    return;
  throw std::invalid_argument(
      printable(fmt::format("two routers are mounted at {}, so the middleware of one would run for the routes of both. "
                            "To run it only for its own router's routes, add that router with group(). To run it for "
                            "all the routes, put them in one router and mount() that router",
                            added.prefix.empty() ? "/" : added.prefix)));
}

}  // namespace

void Mounts::add(std::vector<Mount> mounts) {
  for (const Mount& added : mounts) {
    for (const Mount& other : mounts_) check_beside(added, other);
  }
  const auto order = [](const Mount& mount) {
    return std::tuple(mount.rank.depth, shape_of(mount.prefix), mount.rank.nesting, mount.has_routes);
  };
  for (Mount& added : mounts) {
    have_middleware_ |= !added.middleware.empty();
    const auto place = std::ranges::upper_bound(mounts_, order(added), {}, order);
    mounts_.insert(place, std::move(added));
  }
}

Guards Mounts::guards_of(std::span<const std::string_view> readings, const Route* route) const {
  // A route with a `{name...}` may pass the path on to a server that ignores case, as Express and IIS do.
  const bool takes_the_rest = route != nullptr && route->takes_the_rest;
  const LetterCase letter_case = takes_the_rest ? LetterCase::is_ignored : LetterCase::matters;

  Guards guards;
  for (const Mount& mount : mounts_) {
    if (mount.middleware.empty()) continue;
    const auto fits = [&](std::string_view path) { return is_under(mount.prefix, path, letter_case); };
    const auto found = std::ranges::find_if(readings, fits);
    if (found == readings.end()) continue;
    guards.matches.push_back({&mount, *found});

    const auto differs = [&](std::string_view path) {
      return fits(path) && !agree_on_parameters(mount.prefix, *found, path);
    };
    if (std::none_of(found + 1, readings.end(), differs)) continue;
    const bool is_settled = found == readings.begin() && !(takes_the_rest && route->fixed_segments < mount.rank.depth);
    guards.dispute = std::max(guards.dispute, is_settled ? Guards::Dispute::settled_by_route : Guards::Dispute::open);
  }
  return guards;
}

}  // namespace dunlin::http::detail
