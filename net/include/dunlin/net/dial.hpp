#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/net/address.hpp>
#include <dunlin/net/conn.hpp>

#include <span>
#include <string_view>

namespace dunlin::net {

struct DialOptions {
  /// The address to connect from, as "192.0.2.7:0". With port 0 the kernel picks one when it connects, so each local
  /// address has the whole range of ports for each peer.
  Address local_address = {};
};

/// Connects to "localhost:7000", "127.0.0.1:7000", "[::1]:7000" or "unix:path". It parks, and gives up when the context
/// ends. The addresses of a name are raced, as below.
[[nodiscard]] Result<Conn> dial(const Context& ctx, std::string_view address, const DialOptions& options = {});
[[nodiscard]] Result<Conn> dial(const Context& ctx, const Address& address, const DialOptions& options = {});

/// Connects to whichever answers first. IPv6 and IPv4 take turns, and each attempt begins when the one before has
/// failed or has had 250 ms (RFC 8305). If all fail, the error is that of the first.
[[nodiscard]] Result<Conn> dial(const Context& ctx, std::span<const Address> addresses,
                                const DialOptions& options = {});

}  // namespace dunlin::net
