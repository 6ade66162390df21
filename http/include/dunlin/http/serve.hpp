#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/respond.hpp>
#include <dunlin/http/admin.hpp>
#include <dunlin/http/router.hpp>
#include <dunlin/net/listener.hpp>
#include <dunlin/net/serve.hpp>

#include <cstddef>
#include <source_location>
#include <string_view>

namespace dunlin::http {

using dunlin::draining;

/// Every limit is on. `Duration::max()` lifts a timeout.
struct ServeOptions {
  /// For a request's line and headers, from their first byte; and for a new connection to send that byte. 408.
  Duration header_timeout = 10s;
  /// How long the server waits, in all, for each 16 KiB of a request's body. 408.
  Duration body_timeout = 30s;
  /// For the client to make room for each 256 KiB of a response.
  Duration write_timeout = 30s;
  /// Between a connection's requests.
  Duration idle_timeout = 120s;
  /// How long requests may go on after the server's Context has ended, before their own Contexts end.
  Duration drain_timeout = 30s;
  /// A request's line and headers together. 431, or 414 if the line alone is longer.
  std::size_t max_header = std::size_t{32} << 10;
  /// A request's body, however it is read. 413.
  std::size_t max_body = std::size_t{8} << 20;
  /// If set, the server speaks HTTPS.
  std::optional<net::TlsServer> tls = {};
  /// At this many, the longest-idle connection is closed to make room for a new one, which waits in the backlog while
  /// none is idle. Zero means as many as the file limit allows.
  std::size_t max_connections = 0;
  /// How long to go on serving as usual after the server's Context has ended, so that a load balancer can see
  /// `readiness` fail first.
  Duration drain_delay = 0s;
  /// TCP cannot tell a caller that has closed from one that has only finished sending, so both end a request's
  /// Context. Without this, only a reset does. In HTTP/2 either one always ends the connection.
  bool cancel_on_half_close = true;
  /// Counts connections and requests in `metrics::registry()`.
  bool metrics = true;
  /// Also speaks HTTP/2: with TLS to clients that offer it by ALPN, and without to those that begin with it.
  bool http2 = true;
  /// Handlers that run at once for one HTTP/2 connection. That of a stream that was reset counts until it returns.
  std::size_t max_streams = 100;
  /// How far an HTTP/2 client may send a body ahead of the handler that is reading it. At least 64 KiB.
  std::size_t stream_window = std::size_t{256} << 10;
  /// A private address, such as "127.0.0.1:9090", for /metrics, /debug/ and /readyz. It goes on through the drain, and
  /// its own requests stay out of the metrics. `serve` logs both addresses, or fails at once if this one is taken.
  std::optional<AdminPort> admin = {};
  /// Answers CONNECT, with `tunnel` or a refusal; `host()` is the target. Without it CONNECT gets a 501. No router's
  /// middleware runs for it.
  std::optional<HandlerFunction> connect = {};
  /// Of the routes that have none of their own. With `critical`, the server refuses nothing for being overloaded.
  Priority priority = Priority::normal;
};

}  // namespace dunlin::http

namespace dunlin::http::detail {
Result<> serve_http(const Context& ctx, net::Listener listener, HandlerRef handler, bool is_router,
                    const http::ServeOptions& options, std::source_location site);
}

namespace dunlin::http {

/// Serves HTTP with a goroutine for each connection, and in HTTP/2 for each request, until `ctx` ends. Then it stops
/// accepting, closes idle connections and finishes the requests in flight. It returns when every handler has: success,
/// or `Errc::deadline_exceeded` if `drain_timeout` cut any off.
///
/// A request's Context has the values of `ctx`. A handler that throws costs one 500, one log entry and one count.
template <class F>
[[nodiscard]] Result<> serve(const Context& ctx, net::Listener listener, F&& handler, const ServeOptions& options = {},
                             std::source_location site = std::source_location::current()) {
  const auto call = [&](Request& request) { return detail::respond_as_handler(handler, request); };
  return detail::serve_http(ctx, std::move(listener), call, std::same_as<std::remove_cvref_t<F>, Router>, options,
                            site);
}

/// The same, listening on `address`.
template <class F>
[[nodiscard]] Result<> serve(const Context& ctx, std::string_view address, F&& handler,
                             const ServeOptions& options = {},
                             std::source_location site = std::source_location::current()) {
  net::Listener listener = DUNLIN_TRY(net::listen(ctx, address));
  return http::serve(ctx, std::move(listener), std::forward<F>(handler), options, site);
}

}  // namespace dunlin::http
