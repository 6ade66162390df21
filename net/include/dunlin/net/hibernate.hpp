// A raw server whose connections hold no stack while they are silent.
#pragma once

#include <dunlin/net/serve.hpp>

#include <functional>

namespace dunlin::net {

/// Handles what has arrived on one connection, with ordinary blocking calls. Its captures are the connection's state.
/// Success leaves the connection open. An error closes it, and `Errc::closed` does so without a count or a log entry.
using OnInput = std::move_only_function<Result<>(const Context&)>;

}  // namespace dunlin::net

namespace dunlin::net::detail {

using OnOpenRef = FunctionRef<Result<net::OnInput>(const Context&, net::Conn&)>;

Result<> serve_hibernating_conns(const Context& ctx, net::Listener listener, OnOpenRef on_open,
                                 const net::ServeOptions& options, std::source_location site);

}  // namespace dunlin::net::detail

namespace dunlin::net {

template <class F>
concept OnOpen = std::is_invocable_r_v<Result<OnInput>, F&, const Context&, Conn&>;

/// As `serve`, for connections that are mostly idle: each then costs hundreds of bytes, and not pages of stack.
///
/// `on_open(ctx, conn)` is called once for each connection, and returns its OnInput or an error. That is called
/// whenever a read would return bytes at once, never twice at a time, and must use up what a Reader has buffered.
/// It is destroyed when the connection ends, and `conn` stays where it is until then: other goroutines may write to it
/// and close it, but not read from it.
///
/// Between calls, a connection ends when the peer has finished sending, after `idle_timeout`, when the server drains,
/// and when it is the longest idle at `max_connections`.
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

/// The same, listening on `address`.
template <class F>
[[nodiscard]] Result<> serve_hibernating(const Context& ctx, std::string_view address, F&& on_open,
                                         const ServeOptions& options = {},
                                         std::source_location site = std::source_location::current()) {
  Listener listener = DUNLIN_TRY(listen(ctx, address));
  return serve_hibernating(ctx, std::move(listener), std::forward<F>(on_open), options, site);
}

}  // namespace dunlin::net
