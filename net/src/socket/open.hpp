#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/per_thread.hpp>
#include <dunlin/detail/unique_fd.hpp>
#include <dunlin/net/address.hpp>

namespace dunlin::detail {

/// A non-blocking stream socket with dunlin's TCP settings, which the connections of a listener inherit.
Result<UniqueFd> open_stream_socket(int family);

/// Turns on TCP keep-alive, if a socket that listens at `address` or dials it can have a peer on another machine.
Result<> probe_silent_peers(int fd, const net::Address& address) noexcept;

Result<> set_option(int fd, int level, int name, int value) noexcept;

/// The outcome of a system call that returned `status`.
inline Result<> check_call(int status) noexcept {
  if (status < 0) return fail(system_error(last_errno()));
  return {};
}

}  // namespace dunlin::detail
