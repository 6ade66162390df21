// One call on a socket: its turn in one direction, its hold on the file descriptor, and its waits.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/socket.hpp>

#include <cerrno>

#include "poll/descriptor.hpp"
#include "sched/runtime_call.hpp"

namespace dunlin::detail {

/// The Descriptor is locked from `take` to the destructor, except inside the members that wait or call the kernel.
class Turn {
 public:
  Turn(Descriptor* descriptor, Direction direction, RuntimeCall::Kind kind = RuntimeCall::may_park);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  /// Waits for the calls that came earlier.
  Result<> take(const Context& ctx);
  /// Fails if that would mean waiting, or if the socket is closed.
  [[nodiscard]] bool try_take() noexcept;

  [[nodiscard]] Descriptor& descriptor() const noexcept { return *descriptor_; }
  [[nodiscard]] Descriptor::Side& side() const noexcept { return descriptor_->side(direction_); }
  [[nodiscard]] Netpoller& poller() const noexcept { return call_.processor().poller(); }

  /// Those who are to run once the Descriptor has been unlocked.
  [[nodiscard]] ReadyList& woken() noexcept { return woken_; }

  /// Parks until the netpoller has news for this side. Fails if the socket is closed, or the context ends.
  Result<> wait(const Context& ctx);

  /// The same, for the news that a system call may succeed. It does not park if that has come already.
  Result<> wait_until_ready(const Context& ctx);

  /// Calls the kernel with the Descriptor unlocked. Returns what `call` did, or minus errno.
  /// `side().ready` is cleared first, so an event that comes meanwhile is not lost.
  template <class Call>
  ssize_t attempt(Call call) {
    side().ready = false;
    locked_.unlock();
    ssize_t result = call(descriptor_->fd);
    if (result < 0) result = -errno;
    locked_.lock();
    return result;
  }

 private:
  RuntimeCall call_;
  Descriptor* descriptor_;
  Direction direction_;
  RuntimeCall::Kind kind_;
  bool taken_ = false;
  Locked locked_;
  ReadyList woken_;
};

}  // namespace dunlin::detail
