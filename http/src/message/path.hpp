// What a path means.
//
// The router splits a path at each slash, and then decodes the segments. But a handler may pass the path on to
// something that reads it otherwise. A file system ignores empty segments and ".", and cannot tell "%2F" from a slash.
// Some servers also split at a backslash, or drop what follows a semicolon. A guard on a prefix has to hold under each
// such reading.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http::detail {

/// Whether any reading finds a ".." segment in `path`, which is not decoded. Such a path could lead anywhere, so the
/// router, `files` and the proxy all refuse it.
[[nodiscard]] bool climbs(std::string_view path) noexcept;

/// What to tell the client then.
inline constexpr std::string_view climbing_complaint = "the path has a \"..\" segment";

/// What to tell a client whose path middleware could take one way, and a handler another.
inline constexpr std::string_view ambiguity_complaint = "the path can be read in more than one way";

/// `path` under each other reading, spelled so that the router reads it the same way. An ordinary path has none, and
/// costs no allocation. If a route has a `{name...}`, `fixed` counts its segments before that: the router may have read
/// those, and something else only the rest.
[[nodiscard]] std::vector<std::string> other_readings(std::string_view path, std::size_t fixed);

}  // namespace dunlin::http::detail
