#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/net/address.hpp>
#include <dunlin/net/conn.hpp>

#include <string_view>

namespace dunlin::net {

/// Connects to "127.0.0.1:7000", "[::1]:7000" or "unix:path". It parks, and gives up when the context ends.
[[nodiscard]] Result<Conn> dial(const Context& ctx, std::string_view address);
[[nodiscard]] Result<Conn> dial(const Context& ctx, const Address& address);

}  // namespace dunlin::net
