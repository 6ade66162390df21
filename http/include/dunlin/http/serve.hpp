/// @file
/// `http::serve`: the HTTP server, and its options.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/respond.hpp>
#include <dunlin/http/admin.hpp>
#include <dunlin/http/router.hpp>
#include <dunlin/net/listener.hpp>
#include <dunlin/net/serve.hpp>

#include <cstddef>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http {

using dunlin::draining;

/// Options for `http::serve`. Every limit is on by default. `Duration::max()` turns a timeout off.
struct ServeOptions {
  /// The time limit for a request's line and headers, counted from their first byte. A slower request gets a 408. A new
  /// connection also has this long to send its first byte.
  Duration header_timeout = 10s;
  /// How long the server waits, in total, for each 16 KiB of a request's body. A slower request gets a 408.
  Duration body_timeout = 30s;
  /// How long the server waits for the client to make room for each 256 KiB of a response. It then resets the
  /// connection.
  Duration write_timeout = 30s;
  /// How long a connection may be idle between requests before the server closes it.
  Duration idle_timeout = 120s;
  /// How long running requests get to finish in a shutdown. After this time, their contexts are cancelled.
  Duration drain_timeout = 30s;
  /// The most bytes in a request's line and headers together. A longer request gets a 431, or a 414 if its line alone
  /// is too long.
  std::size_t max_header = std::size_t{32} << 10;
  /// The most bytes in a request's body, however the handler reads it. A longer body gets a 413.
  std::size_t max_body = std::size_t{8} << 20;
  /// If set, the server speaks HTTPS with these certificates.
  std::optional<net::TlsServer> tls = {};
  /// The most open connections. At the limit, the server makes room for a new connection by closing the one that has
  /// been idle longest. If none is idle, the new connection waits in the backlog. Zero means as many as the limit on
  /// open files allows.
  std::size_t max_connections = 0;
  /// How long the server goes on serving as usual after its context is cancelled. This gives a load balancer time to
  /// see `readiness` fail.
  Duration drain_delay = 0s;
  /// Cancels a request's context when the client closes its sending side. TCP cannot tell such a client from one that
  /// has gone. If this is false, only a reset cancels the context. In HTTP/2, either always ends the connection.
  bool cancel_on_half_close = true;
  /// Counts connections and requests in `metrics::registry()`.
  bool metrics = true;
  /// Also speaks HTTP/2: over TLS to clients that offer it by ALPN, and without TLS to clients that begin with it.
  bool http2 = true;
  /// The most handlers that run at once for one HTTP/2 connection. The handler of a stream that the client has reset
  /// counts until it returns.
  std::size_t max_streams = 100;
  /// How many bytes of a body an HTTP/2 client may send ahead of the handler that is reading it, from 64 KiB to 1 GiB.
  std::size_t stream_window = std::size_t{256} << 10;
  /// A private address, such as `127.0.0.1:9090`, on which to serve `/metrics`, `/debug/` and `/readyz`.
  ///
  /// The admin port keeps answering during a shutdown, and its own requests stay out of the metrics. `serve` logs both
  /// of its addresses, or fails at once if this address is taken.
  std::optional<AdminPort> admin = {};
  /// The handler for CONNECT requests, which finds the target in `Request::host`, and returns `http::tunnel` or a
  /// refusal. No router's middleware runs for it. If this is not set, CONNECT gets a 501.
  std::optional<HandlerFunction> connect = {};
  /// The priority of routes that have none of their own. With `Priority::critical`, the server does not refuse their
  /// requests when it is overloaded.
  Priority priority = Priority::normal;
  /// The proxies in front of this server, whose X-Forwarded headers are believed: see `Request::client_address`. Each
  /// entry is an IP address, a range such as `10.0.0.0/8`, or `unix` for any peer on a Unix socket.
  std::vector<std::string> trusted_proxies = {};
  /// The server pings an HTTP/2 client that has open streams, and has sent nothing for this long. It closes the
  /// connection if no answer comes within `write_timeout`.
  Duration ping_interval = 2min;
  /// Gives each request a span while a Telemetry is running. Turn this off for a server that only answers probes.
  bool tracing = true;
};

}  // namespace dunlin::http

namespace dunlin::http::detail {
Result<> serve_http(const Context& ctx, net::Listener listener, HandlerRef handler, bool is_router,
                    const http::ServeOptions& options, std::source_location site);
}

namespace dunlin::http {

/// Serves HTTP until `ctx` is cancelled, and calls `handler` for each request. The handler is usually a Router.
///
/// ```cpp
/// http::Router app;
/// app.get("/", [](http::Request&) { return http::text("Hello!"); });
/// return http::serve(ctx, "127.0.0.1:8080", app);
/// ```
///
/// Each connection has a goroutine, and in HTTP/2 so does each request. A request's context has the values of `ctx`. If
/// a handler throws, the server answers 500, logs and counts the panic, and carries on.
///
/// When `ctx` is cancelled, the server drains: it stops accepting, closes idle connections, and waits for every running
/// handler to return. `serve` then returns success, or `Errc::deadline_exceeded` if `drain_timeout` cut off any
/// request. It fails at once with `std::errc::invalid_argument` if an option is out of range.
template <class F>
[[nodiscard]] Result<> serve(const Context& ctx, net::Listener listener, F&& handler, const ServeOptions& options = {},
                             std::source_location site = std::source_location::current()) {
  const auto call = [&](Request& request) { return detail::respond_as_handler(handler, request); };
  return detail::serve_http(ctx, std::move(listener), call, std::same_as<std::remove_cvref_t<F>, Router>, options,
                            site);
}

/// Listens on `address`, such as `127.0.0.1:8080`, and then serves as the overload for a Listener does. Fails at once
/// if it cannot listen.
template <class F>
[[nodiscard]] Result<> serve(const Context& ctx, std::string_view address, F&& handler,
                             const ServeOptions& options = {},
                             std::source_location site = std::source_location::current()) {
  net::Listener listener = DUNLIN_TRY(net::listen(ctx, address));
  return http::serve(ctx, std::move(listener), std::forward<F>(handler), options, site);
}

}  // namespace dunlin::http
