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

/// For a descriptor that is waited on again and again. The calls above register it with the kernel for each wait, and
/// this does so once. It is move-only. It holds a duplicate, so drop it when the library closes its descriptor: until
/// then the peer sees no close.
class Watch {
 public:
  /// Its waits fail with `Errc::closed`.
  Watch() noexcept = default;

  [[nodiscard]] static Result<Watch> of(int fd) {
    Watch watch;
    watch.watched_ = DUNLIN_TRY(detail::watch_duplicate(fd));
    return watch;
  }

  /// As the functions of these names. Goroutines that wait in one direction take turns.
  [[nodiscard]] Result<> wait_readable(const Context& ctx) {
    return detail::wait_until_reported(ctx, watched_, detail::Direction::in);
  }
  [[nodiscard]] Result<> wait_writable(const Context& ctx) {
    return detail::wait_until_reported(ctx, watched_, detail::Direction::out);
  }

  /// Any thread may call it, at any time: waits in progress, and later ones, fail with `Errc::closed`.
  void close() noexcept { watched_.close(); }

 private:
  detail::Socket watched_;
};

}  // namespace dunlin::net
