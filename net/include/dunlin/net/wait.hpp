// For libraries that own a non-blocking descriptor, and can be told when to try again.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/socket.hpp>

namespace dunlin::net {

/// Parks until `poll` would report `fd` as readable, hung up or failed; or fails with the context's error.
/// The descriptor is left as it was, and any number of goroutines may wait on it. Closing it does not end a wait.
[[nodiscard]] inline Result<> wait_readable(const Context& ctx, int fd) {
  return detail::wait_for_descriptor(ctx, fd, detail::Direction::in);
}

/// The same, for room to write, or the end of a `connect`.
[[nodiscard]] inline Result<> wait_writable(const Context& ctx, int fd) {
  return detail::wait_for_descriptor(ctx, fd, detail::Direction::out);
}

/// The same, for whichever comes first. A library that is sending must often go on reading, or its peer stops too.
[[nodiscard]] inline Result<> wait_readable_or_writable(const Context& ctx, int fd) {
  return detail::wait_for_either_direction(ctx, fd);
}

}  // namespace dunlin::net
