// Middleware for `Router::use`. Each of these panics if its options make no sense.
#pragma once

#include <dunlin/http/router.hpp>

#include <functional>
#include <string>
#include <vector>

namespace dunlin::http {

/// Ends the request's Context after `limit`, or sooner if the caller's `timeout_header` says so. A handler that returns
/// that error answers 504, or 499 if it was the caller's time that ran out. It does not cover a streamed body, and
/// cannot stop a handler that ignores its Context.
[[nodiscard]] MiddlewareFunction timeout(Duration limit);

/// Gives each request an X-Request-Id: the caller's, if that is 1 to 128 letters, digits and `-_.:=+/`, or else a new
/// one. It is in the request's headers, the response's, the Context and the access log.
[[nodiscard]] MiddlewareFunction request_id();
inline constexpr Key<std::string> request_id_key{"request id"};

struct AccessLogOptions {
  /// Logs the query, but for the values of names such as "access_token", "password" and "api_key". Turn it off if other
  /// parameters hold secrets.
  bool query = true;
};

/// Writes one line of JSON to the log for each request, when its response has ended.
[[nodiscard]] MiddlewareFunction access_log(const AccessLogOptions& options = {});

/// Rewrites each plain-text response of status 400 or more as `{"error": "its text"}`, and keeps its other headers.
/// That covers `http::fail`, panics, and the router's 404 and 405. Put it inside `gzip`.
[[nodiscard]] MiddlewareFunction json_errors();

struct CorsOptions {
  /// Such as "https://app.example.com"; or "*" for any, which cannot go with `credentials`.
  std::vector<std::string> origins = {};
  std::vector<std::string> methods = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};
  /// Those that a script may send. Empty allows any.
  std::vector<std::string> headers = {};
  /// Those that it may read, beyond the usual ones.
  std::vector<std::string> expose_headers = {};
  bool credentials = false;
  /// How long a browser may remember a preflight.
  std::chrono::seconds max_age = 10min;
};

/// Answers preflights, and lets scripts from `origins` read responses. Put it before any authentication.
[[nodiscard]] MiddlewareFunction cors(CorsOptions options);

struct GzipOptions {
  /// From 1, the fastest, to 9.
  int level = 4;
  /// A body that is known to be shorter is left alone.
  std::size_t min_size = 1024;
};

/// Compresses text, JSON, XML, JavaScript and WebAssembly for clients that accept gzip. Each write of a stream is
/// flushed. Ranges, server-sent events and responses that have an encoding or say `no-transform` are left alone.
[[nodiscard]] MiddlewareFunction gzip(const GzipOptions& options = {});

struct RateLimitOptions {
  double per_second = 10;
  std::size_t burst = 20;
  /// Whose allowance a request uses. By default that of its IP address, or for IPv6 of its /64.
  std::function<std::string(const Request&)> key = {};
  /// Past about this many, those that were seen longest ago are forgotten.
  std::size_t max_keys = 100'000;
};

/// A token bucket for each key. Without a token, a request gets 429 and Retry-After.
[[nodiscard]] MiddlewareFunction rate_limit(RateLimitOptions options);

/// Lets `most` requests be in flight, streamed bodies included. Others get 503 and Retry-After at once.
[[nodiscard]] MiddlewareFunction max_in_flight(std::size_t most);

}  // namespace dunlin::http
