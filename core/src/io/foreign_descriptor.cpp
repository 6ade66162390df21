#include <dunlin/detail/socket.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <cerrno>

#include "core/internal/kernel.hpp"
#include "core/internal/per_thread.hpp"
#include "io/turn.hpp"

namespace dunlin::detail {
namespace {

/// As a system call would say it: zero if it is ready, and otherwise -1 with errno set.
DUNLIN_PER_THREAD ssize_t probe(int fd, short events) noexcept {
  pollfd polled{.fd = fd, .events = events, .revents = 0};
  const int count = kernel.poll(&polled, 1, 0);
  if (count > 0 && (polled.revents & POLLNVAL) == 0) return 0;
  errno = count > 0 ? EBADF : EAGAIN;
  return -1;
}

short events_of(Direction direction) noexcept {
  return direction == Direction::in ? POLLIN : POLLOUT;
}

std::unexpected<Error> cannot_wait_on(int fd) {
  const Error error = system_error(errno);
  return fail(error.wrap(fmt::format("wait on descriptor {}", fd)));
}

}  // namespace

Result<Socket> watch_duplicate(int fd) {
  UniqueFd duplicate(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!duplicate) return cannot_wait_on(fd);
  return Socket(std::move(duplicate), AF_UNSPEC);
}

bool is_reported(Socket& watched, Direction direction) {
  Turn turn(watched.descriptor_, direction);
  if (!turn.try_take()) return false;
  if (turn.attempt([direction](int own) { return probe(own, events_of(direction)); }) == -EAGAIN) return false;
  return turn.side().ready = true;
}

// After a probe that found nothing, the netpoller will tell of any change, so there is no need to ask again first.
Result<> wait_until_reported(const Context& ctx, Socket& watched, Direction direction) {
  Turn turn(watched.descriptor_, direction);
  DUNLIN_TRY(turn.take(ctx));
  // A regular file, which is always ready, cannot be watched.
  for (bool must_wait = turn.descriptor().watched != 0;; must_wait = true) {
    if (must_wait) DUNLIN_TRY(turn.wait_until_ready(ctx));
    const ssize_t result = turn.attempt([direction](int own) { return probe(own, events_of(direction)); });
    if (result == -EAGAIN) continue;
    turn.side().ready = true;
    return result < 0 ? fail(system_error(static_cast<int>(-result))) : Result<>();
  }
}

Result<> wait_for_descriptor(const Context& ctx, int fd, Direction direction) {
  DUNLIN_TRY(ctx.check());
  if (probe(fd, events_of(direction)) == 0) return {};
  // Each wait registers a duplicate. So the library may close its descriptor and reuse the number without telling us.
  Socket watched = DUNLIN_TRY(watch_duplicate(fd));
  return wait_until_reported(ctx, watched, direction);
}

// A Socket waits in one direction at a time. An epoll set that watches both is readable when either is ready.
Result<> wait_for_either_direction(const Context& ctx, int fd) {
  DUNLIN_TRY(ctx.check());
  if (probe(fd, POLLIN | POLLOUT) == 0) return {};
  const UniqueFd duplicate(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!duplicate) return cannot_wait_on(fd);
  const UniqueFd set(epoll_create1(EPOLL_CLOEXEC));
  epoll_event interest{.events = EPOLLIN | EPOLLOUT, .data = {}};
  if (!set || epoll_ctl(set.get(), EPOLL_CTL_ADD, duplicate.get(), &interest) != 0) return cannot_wait_on(fd);
  return wait_for_descriptor(ctx, set.get(), Direction::in);
}

}  // namespace dunlin::detail
