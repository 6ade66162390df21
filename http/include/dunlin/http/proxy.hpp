/// @file
/// `reverse_proxy`: passing requests on to another server.
#pragma once

#include <dunlin/http/client.hpp>
#include <dunlin/http/router.hpp>

#include <string>

namespace dunlin::http {

/// Options for `reverse_proxy`.
struct ProxyOptions {
  /// The options of the client that calls the upstream server. Whatever they say, redirects and gzip pass through
  /// unchanged, and `max_body` does not apply.
  ClientOptions client = {};
  /// A prefix to remove from the path: `/api` turns `/api/users` into `/users`.
  std::string strip_prefix = {};
  /// Sends the client's Host header, instead of the upstream server's host.
  bool keep_host = false;
};

/// Returns a handler that passes each request on to `upstream`, such as `http://127.0.0.1:9000` or
/// `https://example.com/base`. Panics if `upstream` is not such a URL, or has a query.
///
/// The handler streams both bodies at the same time. It drops the hop-by-hop headers, adds the client's address to
/// X-Forwarded-For, and sets X-Forwarded-Host and X-Forwarded-Proto. A header that your middleware has set reaches the
/// upstream server, even if the client names that header in Connection.
///
/// The handler answers 502 if the upstream server fails, and 504 if it is too slow. It refuses a path with a `..`
/// segment.
[[nodiscard]] HandlerFunction reverse_proxy(std::string_view upstream, const ProxyOptions& options = {});

}  // namespace dunlin::http
