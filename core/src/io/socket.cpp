// A Socket's life, and the calls that are not reads or writes.
#include <dunlin/detail/socket.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <sys/socket.h>

#include "io/turn.hpp"
#include "sched/park.hpp"

namespace dunlin::detail {

Socket::Socket(UniqueFd fd, int family, Source source) : descriptor_(new Descriptor(fd.get())) {
  fd.release();
  descriptor_->was_accepted = source == Source::accepted;
  descriptor_->out.ready = true;
  descriptor_->reads_stop_short = family == AF_UNIX;  // at each segment that carries a descriptor
}

Socket::~Socket() {
  if (descriptor_ == nullptr) return;
  close();
  descriptor_->disown();
}

void Socket::close() noexcept {
  Descriptor* descriptor = descriptor_;  // a caller that this wakes may destroy the Socket
  if (descriptor == nullptr) return;
  const RuntimeCall call;
  Locked locked(descriptor->lock);
  if (descriptor->closed) return;
  descriptor->closed = true;
  // The callers in the queues are woken in turn, each by the one before.
  ReadyList woken;
  descriptor->in.wake(woken);
  descriptor->out.wake(woken);
  descriptor->on_stall = nullptr;
  descriptor->hangup = Hangup::reset;  // the kernel will report nothing more
  if (descriptor->on_hangup != nullptr) descriptor->on_hangup->notify(woken);
  descriptor->drop_hold(locked);
  ready(call, woken);
}

Result<std::size_t> Socket::control(FunctionRef<ssize_t(int fd)> call) const {
  Descriptor* descriptor = descriptor_;
  if (descriptor == nullptr) return fail(Errc::closed);
  const RuntimeCall runtime_call;
  Locked locked(descriptor->lock);
  if (descriptor->closed) return fail(Errc::closed);
  ++descriptor->holds;
  locked.unlock();
  const ssize_t result = call(descriptor->fd);
  const int error = errno;
  locked.lock();
  descriptor->drop_hold(locked);
  if (result < 0) return fail(system_error(error));
  return result;
}

Result<std::size_t> Socket::retry(const Context& ctx, Direction direction, FunctionRef<ssize_t(int fd)> call) {
  Turn turn(descriptor_, direction);
  DUNLIN_TRY(turn.take(ctx));
  for (;;) {
    const ssize_t result = turn.attempt(call);
    if (result == -EAGAIN) {
      DUNLIN_TRY(turn.wait_until_ready(ctx));
      continue;
    }
    turn.side().ready = true;
    if (result < 0) return fail(system_error(static_cast<int>(-result)));
    return result;
  }
}

}  // namespace dunlin::detail
