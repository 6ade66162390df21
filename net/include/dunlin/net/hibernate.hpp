/// @file
/// `serve_hibernating`: a server whose connections hibernate, which means that they hold no stack while idle.
#pragma once

#include <dunlin/net/serve.hpp>

#include <functional>

namespace dunlin::net {

/// A function that handles the bytes that have arrived on one connection of `serve_hibernating`. Its captures are the
/// connection's state, and it may wait like any handler.
///
/// Return success to keep the connection open, or an error to close it. `Errc::closed` closes the connection without
/// being counted or logged.
using OnInput = std::move_only_function<Result<>(const Context&)>;

}  // namespace dunlin::net

namespace dunlin::net::detail {

using OnOpenRef = FunctionRef<Result<net::OnInput>(const Context&, net::Conn&)>;

Result<> serve_hibernating_conns(const Context& ctx, net::Listener listener, OnOpenRef on_open,
                                 const net::ServeOptions& options, std::source_location site);

}  // namespace dunlin::net::detail

namespace dunlin::net {

/// A function that sets up one connection of `serve_hibernating`. It takes `(const Context&, Conn&)`, and returns an
/// OnInput or an error.
template <class F>
concept OnOpen = std::is_invocable_r_v<Result<OnInput>, F&, const Context&, Conn&>;

/// Like `serve`, but for connections that are mostly idle. An idle connection costs hundreds of bytes instead of pages
/// of stack. It waits, shuts down and returns as `serve` does.
///
/// The server calls `on_open(ctx, conn)` once for each connection, and `on_open` returns the connection's OnInput or an
/// error. The server then calls the OnInput whenever bytes are ready to read, but never twice at the same time. If the
/// OnInput uses a Reader, it must use up what the Reader has buffered before it returns.
///
/// The OnInput is destroyed when the connection ends, and the reference `conn` is valid until then. Other goroutines
/// may write to `conn` and close it, but must not read from it.
///
/// Between calls, the server closes a connection in these cases:
/// - The peer has finished sending.
/// - The connection has been silent for `idle_timeout`.
/// - The server is shutting down.
/// - The server is at `max_connections`, and this connection has been idle longest.
template <class F>
[[nodiscard]] Result<> serve_hibernating(const Context& ctx, Listener listener, F&& on_open,
                                         const ServeOptions& options = {},
                                         std::source_location site = std::source_location::current()) {
  static_assert(OnOpen<F>, "on_open takes (const Context&, net::Conn&), and returns a net::OnInput or an error");
  const auto call = [&](const Context& conn_ctx, Conn& conn) -> Result<OnInput> {
    if constexpr (OnOpen<F>) return on_open(conn_ctx, conn);
    std::unreachable();
  };
  return detail::serve_hibernating_conns(ctx, std::move(listener), call, options, site);
}

/// Listens on `address`, and then serves as the overload for a Listener does. Fails at once if it cannot listen.
template <class F>
[[nodiscard]] Result<> serve_hibernating(const Context& ctx, std::string_view address, F&& on_open,
                                         const ServeOptions& options = {},
                                         std::source_location site = std::source_location::current()) {
  Listener listener = DUNLIN_TRY(listen(ctx, address));
  return serve_hibernating(ctx, std::move(listener), std::forward<F>(on_open), options, site);
}

}  // namespace dunlin::net
