/// @file
/// `dial`: connecting to a server.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/net/address.hpp>
#include <dunlin/net/conn.hpp>

#include <span>
#include <string_view>

namespace dunlin::net {

/// Options for `dial`.
struct DialOptions {
  /// The address to connect from, such as `192.0.2.7:0`. With port 0, the kernel picks a port when it connects, so each
  /// local address has the whole range of ports for each peer.
  Address local_address = {};
};

/// Connects to an address such as `localhost:7000`, `127.0.0.1:7000`, `[::1]:7000` or `unix:path`.
///
/// ```cpp
/// net::Conn conn = DUNLIN_TRY(net::dial(ctx.with_timeout(5s), "127.0.0.1:7000"));
/// DUNLIN_TRY(conn.write(ctx, "ping\n"));
/// ```
///
/// It waits for the connection, and fails with the context's error if `ctx` is cancelled first. If a name has several
/// addresses, it tries them as the overload for a span does. Every `dial` panics on a plain thread.
[[nodiscard]] Result<Conn> dial(const Context& ctx, std::string_view address, const DialOptions& options = {});

/// Connects to one address that is already parsed. It waits, and fails with the context's error if `ctx` is cancelled.
[[nodiscard]] Result<Conn> dial(const Context& ctx, const Address& address, const DialOptions& options = {});

/// Connects to whichever of `addresses` answers first. It waits, and fails with the context's error if `ctx` is
/// cancelled.
///
/// IPv6 and IPv4 addresses take turns. Each attempt begins when the previous attempt has failed or has had 250 ms (RFC
/// 8305). If every attempt fails, `dial` returns the first attempt's error.
[[nodiscard]] Result<Conn> dial(const Context& ctx, std::span<const Address> addresses,
                                const DialOptions& options = {});

}  // namespace dunlin::net
