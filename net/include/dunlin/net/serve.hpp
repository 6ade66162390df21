/// @file
/// `net::serve`: a server for your own protocol, with a goroutine for each connection.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/context_call.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/net/conn.hpp>
#include <dunlin/net/listener.hpp>
#include <dunlin/net/tls.hpp>

#include <concepts>
#include <optional>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>

namespace dunlin {

/// Returns a child of a handler's context that is also cancelled as soon as the server begins to drain.
///
/// A server drains when it shuts down: it stops accepting, and gives its handlers time to finish. Use this context for
/// waits that should not hold up the shutdown, such as the wait for a client's next command. Outside a server, it
/// returns `ctx`.
[[nodiscard]] Context draining(const Context& ctx);

namespace net {

using dunlin::draining;

/// Options for `net::serve` and `serve_hibernating`.
struct ServeOptions {
  /// How long running handlers get to finish in a shutdown. After this time, their contexts are cancelled.
  Duration drain_timeout = 30s;
  /// If set, the server does a TLS handshake before it calls the handler. A failed handshake is counted, and not
  /// logged.
  std::optional<TlsServer> tls = {};
  /// The most open connections. At the limit, new connections wait in the backlog, unless `serve_hibernating` can close
  /// an idle connection to make room. Zero means as many as the limit on open files allows.
  std::size_t max_connections = 0;
  /// How long the server goes on accepting after its context is cancelled, so that a load balancer has time to notice.
  Duration drain_delay = 0s;
  /// How long a connection of `serve_hibernating` may be silent before it is closed. `Duration::max()` means no limit.
  Duration idle_timeout = 120s;
};

}  // namespace net

namespace net::detail {

using ConnHandlerRef = FunctionRef<Result<>(const Context&, net::Conn)>;

Result<> serve_conns(const Context& ctx, net::Listener listener, ConnHandlerRef handler,
                     const net::ServeOptions& options, std::source_location site);

}  // namespace net::detail

namespace net {

/// A function that serves one connection. It takes `(const Context&, Conn)`, and returns `void` or `Result<>`. Many
/// goroutines call the same handler at once.
template <class F>
concept Handler =
    std::invocable<F&, const Context&, Conn> && detail::VoidOrResult<std::invoke_result_t<F&, const Context&, Conn>>;

/// Accepts connections until `ctx` is cancelled, and runs `handler(ctx, conn)` in a new goroutine for each one.
///
/// ```cpp
/// return net::serve(ctx, "127.0.0.1:7000", [](const Context& until, net::Conn conn) -> Result<> {
///   DUNLIN_TRY(copy(until, conn, conn));  // an echo server
///   return {};
/// });
/// ```
///
/// When `ctx` is cancelled, the server drains: it stops accepting, and waits for every handler to return. A handler's
/// context has the values of `ctx`, but is cancelled only when `drain_timeout` runs out. `serve` then returns success,
/// or `Errc::deadline_exceeded` if that timeout cut off any handler.
///
/// If a handler throws, the server logs and counts the panic. If a handler returns a reset or a timeout, the server
/// counts it in `Stats::connection_errors`. It logs other errors. A reset or a timeout whose message names something,
/// as that of a failed `dial` does, is also logged, at most once a second.
template <class F>
[[nodiscard]] Result<> serve(const Context& ctx, Listener listener, F&& handler, const ServeOptions& options = {},
                             std::source_location site = std::source_location::current()) {
  const auto call = [&](const Context& conn_ctx, Conn conn) -> Result<> {
    if constexpr (!Handler<F>) {
      static_assert(Handler<F>, "a handler takes (const Context&, net::Conn), and returns void or Result<>");
      std::unreachable();
    } else if constexpr (std::is_void_v<std::invoke_result_t<F&, const Context&, Conn>>) {
      handler(conn_ctx, std::move(conn));
      return {};
    } else {
      return handler(conn_ctx, std::move(conn));
    }
  };
  return detail::serve_conns(ctx, std::move(listener), call, options, site);
}

/// Listens on `address`, and then serves as the overload for a Listener does. Fails at once if it cannot listen.
template <class F>
[[nodiscard]] Result<> serve(const Context& ctx, std::string_view address, F&& handler,
                             const ServeOptions& options = {},
                             std::source_location site = std::source_location::current()) {
  Listener listener = DUNLIN_TRY(listen(ctx, address));
  return net::serve(ctx, std::move(listener), std::forward<F>(handler), options, site);
}

}  // namespace net
}  // namespace dunlin
