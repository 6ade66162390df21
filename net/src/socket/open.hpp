#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/unique_fd.hpp>
#include <dunlin/net/address.hpp>

#include <cerrno>

namespace dunlin::net::detail {

/// A non-blocking stream socket with dunlin's TCP settings, which the connections of a listener inherit.
Result<UniqueFd> open_stream_socket(int family);

/// With no host, the wildcard of both families. A name that has both gives IPv4.
Result<net::Address> address_to_bind(const Context& ctx, std::string_view text);

// TCP keep-alive is for peers on other machines. The kernel tells of the end of one on this machine, unless it has to
// drop that very packet; and probing it does harm. The kernel rounds long timers, so a crowd's probes leave together;
// loopback drops what its queue cannot hold, and each drop counts against the peer.

/// For a socket that will listen at `address`. Its connections inherit the setting.
Result<> probe_remote_clients(int fd, const net::Address& address) noexcept;

/// For one of those connections.
void spare_local_client(int fd, const net::Address& listener, const net::Address& client) noexcept;

/// For a socket that will dial `address`.
Result<> probe_remote_server(int fd, const net::Address& address);

Result<> set_option(int fd, int level, int name, int value) noexcept;

/// The outcome of a system call that returned `status`.
inline Result<> check_call(int status) noexcept {
  if (status < 0) return fail(system_error(errno));
  return {};
}

}  // namespace dunlin::net::detail
