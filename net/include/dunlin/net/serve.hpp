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

/// For a handler's Context: a child that also ends as soon as the server begins to drain. Use it for waits that should
/// not hold up a shutdown. Outside a server it is `ctx`.
[[nodiscard]] Context draining(const Context& ctx);

namespace net {

using dunlin::draining;

struct ServeOptions {
  /// How long handlers may go on after the server's Context has ended, before their own Contexts end.
  Duration drain_timeout = 30s;
  /// If set, the handler gets each connection after its handshake. One that fails is only counted.
  std::optional<TlsServer> tls = {};
  /// Past this many, new connections wait in the backlog, unless one that hibernates can make room. Zero means as many
  /// as the file limit allows.
  std::size_t max_connections = 0;
  /// How long to go on accepting after the server's Context has ended, so that a load balancer can notice first.
  Duration drain_delay = 0s;
  /// How long a connection of `serve_hibernating` may be silent. `Duration::max()` lifts it.
  Duration idle_timeout = 120s;
};

}  // namespace net

namespace net::detail {

using ConnHandlerRef = FunctionRef<Result<>(const Context&, net::Conn)>;

Result<> serve_conns(const Context& ctx, net::Listener listener, ConnHandlerRef handler,
                     const net::ServeOptions& options, std::source_location site);

}  // namespace net::detail

namespace net {

template <class F>
concept Handler =
    std::invocable<F&, const Context&, Conn> && detail::VoidOrResult<std::invoke_result_t<F&, const Context&, Conn>>;

/// Runs `handler(ctx, conn)` in a goroutine for each connection, until `ctx` ends; then drains. It returns when every
/// handler has: success, or `Errc::deadline_exceeded` if `drain_timeout` cut any off.
///
/// The handler returns void or `Result<>`, and is called from many goroutines at once. Its Context has the values of
/// `ctx`, and ends only when `drain_timeout` runs out. A panic is logged and counted. Of the errors that it returns,
/// resets and timeouts are counted, and others are logged. One that names something, as a failed `dial` does, is also
/// logged, at most once a second.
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

/// The same, listening on `address`.
template <class F>
[[nodiscard]] Result<> serve(const Context& ctx, std::string_view address, F&& handler,
                             const ServeOptions& options = {},
                             std::source_location site = std::source_location::current()) {
  Listener listener = DUNLIN_TRY(listen(ctx, address));
  return net::serve(ctx, std::move(listener), std::forward<F>(handler), options, site);
}

}  // namespace net
}  // namespace dunlin
