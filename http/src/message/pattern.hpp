// The segments of a route's pattern.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <cstdint>
#include <string_view>

namespace dunlin::http::detail {

struct PatternSegment {
  enum Kind : std::uint8_t { literal, parameter, rest };

  constexpr explicit PatternSegment(std::string_view text) noexcept : name(text) {
    if (!name.starts_with('{') || !name.ends_with('}')) return;
    name = name.substr(1, name.size() - 2);
    kind = name.ends_with("...") ? rest : parameter;
    if (kind == rest) name.remove_suffix(3);
  }

  std::string_view name;  // of the parameter, or the literal itself
  Kind kind = literal;
};

/// Returns the first segment of `path`, which starts with a slash, and leaves the next slash and what follows it.
constexpr std::string_view take_segment(std::string_view& path) noexcept {
  path.remove_prefix(1);
  const std::string_view segment = path.substr(0, path.find('/'));
  path.remove_prefix(segment.size());
  return segment;
}

}  // namespace dunlin::http::detail
