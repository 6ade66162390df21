/// @file
/// Waiting for a non-blocking descriptor that another library owns, such as a database client's socket.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/socket.hpp>

namespace dunlin::net {

/// Waits until `poll` would report `fd` as readable, hung up or failed. Fails with the context's error if `ctx` is
/// cancelled first.
///
/// The descriptor is left as it was, and any number of goroutines may wait on it. Closing the descriptor does not end a
/// wait. Waiting on a plain thread panics.
[[nodiscard]] inline Result<> wait_readable(const Context& ctx, int fd) {
  return detail::wait_for_descriptor(ctx, fd, detail::Direction::in);
}

/// Like `wait_readable`, but waits until `fd` has room to write, or its `connect` has finished.
[[nodiscard]] inline Result<> wait_writable(const Context& ctx, int fd) {
  return detail::wait_for_descriptor(ctx, fd, detail::Direction::out);
}

/// Like `wait_readable`, but waits until `fd` is either readable or writable. A library that is sending must often go
/// on reading, or its peer stops too.
[[nodiscard]] inline Result<> wait_readable_or_writable(const Context& ctx, int fd) {
  return detail::wait_for_either_direction(ctx, fd);
}

/// Waits for the same descriptor many times. `net::wait_readable` registers its descriptor with the kernel for each
/// wait, and a Watch registers it only once.
///
/// A Watch is move-only, and holds a duplicate of the descriptor. Destroy the Watch when the library closes its
/// descriptor, because the peer sees no close until then.
class Watch {
 public:
  /// Makes a closed Watch, whose waits fail with `Errc::closed`.
  Watch() noexcept = default;

  /// Makes a Watch of `fd`. Fails if the descriptor cannot be duplicated.
  [[nodiscard]] static Result<Watch> of(int fd) {
    Watch watch;
    watch.watched_ = DUNLIN_TRY(detail::watch_duplicate(fd));
    return watch;
  }

  /// Returns true if `wait_readable` would succeed at once. It does not wait, but it needs a goroutine.
  [[nodiscard]] bool is_readable() { return detail::is_reported(watched_, detail::Direction::in); }

  /// Waits and fails as `net::wait_readable` does. Several goroutines that wait to read take turns.
  [[nodiscard]] Result<> wait_readable(const Context& ctx) {
    return detail::wait_until_reported(ctx, watched_, detail::Direction::in);
  }

  /// Waits and fails as `net::wait_writable` does. Several goroutines that wait to write take turns.
  [[nodiscard]] Result<> wait_writable(const Context& ctx) {
    return detail::wait_until_reported(ctx, watched_, detail::Direction::out);
  }

  /// Closes the duplicate. Waits in progress, and later waits, fail with `Errc::closed`. Any thread may call this at
  /// any time.
  void close() noexcept { watched_.close(); }

 private:
  detail::Socket watched_;
};

}  // namespace dunlin::net
