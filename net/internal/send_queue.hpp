// How far a peer has got with what the kernel was given for it.
#pragma once

#include <dunlin/detail/net_namespace.hpp>
#include <dunlin/detail/socket.hpp>

#include <cstdint>

namespace dunlin::net::detail {

/// Zero for a socket that is closed.
std::size_t bytes_unacknowledged(const Socket& socket);

/// Since the connection began. Zero unless it is TCP.
std::uint64_t bytes_acknowledged(const Socket& socket);

}  // namespace dunlin::net::detail
