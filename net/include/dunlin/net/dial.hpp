#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/net/address.hpp>
#include <dunlin/net/conn.hpp>

#include <span>
#include <string_view>

namespace dunlin::net {

/// Connects to "localhost:7000", "127.0.0.1:7000", "[::1]:7000" or "unix:path". It parks, and gives up when the context
/// ends. The addresses of a name are raced, as below.
[[nodiscard]] Result<Conn> dial(const Context& ctx, std::string_view address);
[[nodiscard]] Result<Conn> dial(const Context& ctx, const Address& address);

/// Connects to whichever answers first. IPv6 and IPv4 take turns, and each attempt begins when the one before has
/// failed or has had 250 ms (RFC 8305). If all fail, the error is that of the first.
[[nodiscard]] Result<Conn> dial(const Context& ctx, std::span<const Address> addresses);

}  // namespace dunlin::net
