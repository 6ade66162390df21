#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/http/headers.hpp>

#include <string>

namespace dunlin::detail {

/// An http or https URL, in the pieces that a request needs.
struct Url {
  [[nodiscard]] std::string origin() const { return fmt::format("{}://{}", secure ? "https" : "http", authority); }
  [[nodiscard]] std::string text() const { return origin() + target; }
  [[nodiscard]] std::string path() const { return target.substr(0, target.find('?')); }

  /// Adds the URL's credentials, unless `headers` has some of its own.
  void authorize(http::Headers& headers) const {
    if (!authorization.empty() && !headers.contains("Authorization")) headers.add("Authorization", authorization);
  }

  bool secure = false;
  std::string host;           // in lower case, without brackets
  std::string address;        // for `dial`
  std::string authority;      // for the Host header
  std::string target;         // the path and the query
  std::string authorization;  // from "user:password@", or empty
};

Result<Url> parse_url(std::string_view text);

/// Where a Location header leads. Credentials are kept only within the origin.
Result<Url> resolve_url(const Url& base, std::string_view location);

}  // namespace dunlin::detail
