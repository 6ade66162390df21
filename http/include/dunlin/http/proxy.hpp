#pragma once

#include <dunlin/http/client.hpp>
#include <dunlin/http/router.hpp>

#include <string>

namespace dunlin::http {

struct ProxyOptions {
  /// Redirects and gzip pass through, whatever these say; and `max_body` does not apply.
  ClientOptions client = {};
  /// Taken off the front of the path: "/api" makes "/api/users" into "/users".
  std::string strip_prefix = {};
  /// Sends the caller's Host, and not the upstream's.
  bool keep_host = false;
};

/// Passes each request to `upstream`, such as "http://127.0.0.1:9000" or "https://example.com/base", and streams both
/// bodies at once. It drops the hop-by-hop headers, adds the caller to X-Forwarded-For, and sets X-Forwarded-Host and
/// X-Forwarded-Proto. An upstream that fails is a 502, and one that is late a 504. A path with ".." is refused.
/// A header that middleware has set reaches the upstream, whatever the caller names in Connection.
/// Panics if `upstream` is not such a URL.
[[nodiscard]] HandlerFunction reverse_proxy(std::string_view upstream, const ProxyOptions& options = {});

}  // namespace dunlin::http
