/// @file
/// Ready-made middleware for `Router::use`: timeouts, request ids, logs, CORS, gzip and rate limits.
#pragma once

#include <dunlin/core/log.hpp>
#include <dunlin/http/router.hpp>

#include <functional>
#include <string>
#include <vector>

namespace dunlin::http {

/// Returns middleware that cancels the request's context after `limit`, or sooner if the client's `timeout_header` asks
/// for less. Panics unless `limit` is above zero.
///
/// A handler that returns the context's error answers 504, or 499 if it was the client's own limit that ran out. The
/// limit does not cover a streamed body, and cannot stop a handler that ignores its context.
[[nodiscard]] MiddlewareFunction timeout(Duration limit);

/// Returns middleware that gives each request an X-Request-Id. The id is put in the request's headers, the response's
/// headers, the access log, and the context under `request_id_key`.
///
/// The client's own id is kept if it is 1 to 128 letters, digits and characters from `-_.:=+/`. Otherwise a new id is
/// made.
[[nodiscard]] MiddlewareFunction request_id();

/// The key of the id that `request_id` puts in the context: `ctx.value(http::request_id_key)`.
using dunlin::request_id_key;

/// Options for `access_log`.
struct AccessLogOptions {
  /// Logs the query, but hides the values of names such as `access_token`, `password` and `api_key`. Turn this off if
  /// other parameters hold secrets.
  bool query = true;
};

/// Returns middleware that writes one line of JSON to the log for each request, when its response has ended.
[[nodiscard]] MiddlewareFunction access_log(const AccessLogOptions& options = {});

/// Returns middleware that rewrites each plain-text response of status 400 or more as `{"error": "its text"}`, and
/// keeps the response's other headers.
///
/// That covers `http::fail`, panics, and the router's 404 and 405. Add it after `gzip`, so that it sees the text before
/// compression.
[[nodiscard]] MiddlewareFunction json_errors();

/// Options for `cors`.
struct CorsOptions {
  /// The origins whose scripts may call the server, such as `https://app.example.com`. The origin `*` allows any, and
  /// cannot be combined with `credentials`.
  std::vector<std::string> origins = {};
  /// The methods that a script may use.
  std::vector<std::string> methods = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"};
  /// The request headers that a script may send. An empty list allows any.
  std::vector<std::string> headers = {};
  /// The response headers that a script may read, beyond those that browsers always allow.
  std::vector<std::string> expose_headers = {};
  /// Lets scripts make requests with the user's cookies or other credentials.
  bool credentials = false;
  /// How long a browser may remember the answer to a preflight request.
  std::chrono::seconds max_age = 10min;
};

/// Returns middleware that lets scripts from other origins call the server (CORS). It answers browsers' preflight
/// requests, so add it before any authentication.
///
/// Panics if `origins` is empty, has an entry that is not an origin, or has `*` together with `credentials`.
[[nodiscard]] MiddlewareFunction cors(CorsOptions options);

/// Options for `check_origin`.
struct OriginOptions {
  /// Other origins whose pages may send such requests, such as `https://login.example.com`, or `*` for any.
  std::vector<std::string> trusted = {};
};

/// Returns middleware that answers 403 if a page of another origin has had a browser send a request with any method but
/// GET, HEAD and OPTIONS. It goes by Sec-Fetch-Site, or else by Origin. Clients that send neither are not browsers, and
/// pass. Panics if an entry of `trusted` is not an origin.
///
/// `read_form`, `read_multipart`, `read_json` and typed endpoints refuse forged requests by themselves. They accept the
/// origins that this middleware or `cors` trusts.
[[nodiscard]] MiddlewareFunction check_origin(OriginOptions options = {});

/// Options for `gzip`.
struct GzipOptions {
  /// The compression level, from 1 (the fastest) to 9 (the smallest).
  int level = 4;
  /// A body that is known to have fewer bytes than this is not compressed.
  std::size_t min_size = 1024;
};

/// Returns middleware that compresses text, JSON, XML, JavaScript and WebAssembly for clients that accept gzip. Panics
/// unless `level` is from 1 to 9.
///
/// It flushes each write of a streamed body. It does not compress ranges, server-sent events, or responses that already
/// have an encoding or say `no-transform`.
[[nodiscard]] MiddlewareFunction gzip(const GzipOptions& options = {});

/// Options for `rate_limit`.
struct RateLimitOptions {
  /// The sustained number of requests a second that each key may make.
  double per_second = 10;
  /// How many requests a key may make at once after a quiet time.
  std::size_t burst = 20;
  /// Returns the key that a request counts against. The default is the IP address of `Request::client_address`, or its
  /// /64 for IPv6. Behind a proxy, set `ServeOptions::trusted_proxies`, or every request has the proxy's address.
  std::function<std::string(const Request&)> key = {};
  /// Roughly the most keys to remember. Beyond this, the keys that were seen longest ago are forgotten.
  std::size_t max_keys = 100'000;
  /// Keeps the buckets where all processes and machines share them: `.shared = redis.buckets("api")`. Without this,
  /// each process has a limit of its own.
  ///
  /// The function takes a token and returns zero, or returns the time until there is one. Its context ends after
  /// 250 ms. While it fails, the process uses its own buckets, and one request a second tries it again.
  std::function<Result<Duration>(const Context&, std::string_view key, double per_second, std::size_t burst)> shared =
      {};
};

/// Returns middleware that limits each client's rate of requests, with a token bucket for each key. A request over the
/// limit gets a 429 with Retry-After at once. Panics unless `per_second` and `burst` are finite and above zero.
[[nodiscard]] MiddlewareFunction rate_limit(RateLimitOptions options);

/// Returns middleware that lets at most `most` requests run at once, including those that are streaming a body. Further
/// requests get a 503 with Retry-After at once. Panics if `most` is zero.
[[nodiscard]] MiddlewareFunction max_in_flight(std::size_t most);

}  // namespace dunlin::http
