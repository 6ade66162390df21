// One call on a socket: its turn in one direction, its hold on the file descriptor, and its waits.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/socket.hpp>

#include <cerrno>

#include "poll/descriptor.hpp"
#include "sched/park.hpp"

namespace dunlin::detail {

/// The Descriptor is locked from `take` to the destructor, except inside the members that wait or call the kernel.
class Turn {
 public:
  [[gnu::always_inline]] Turn(Descriptor* descriptor, Direction direction,
                              RuntimeCall::Kind kind = RuntimeCall::may_park)
      : call_(kind), descriptor_(descriptor), direction_(direction), kind_(kind) {
    if (call_.goroutine() == nullptr) refuse_thread();
    if (descriptor_ == nullptr) return;
    locked_ = Locked(descriptor_->lock);
    if (descriptor_->closed) [[unlikely]] {
      descriptor_ = nullptr;
      locked_.unlock();
    } else {
      ++descriptor_->holds;
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  [[gnu::always_inline]] ~Turn() {
    if (descriptor_ == nullptr) return;
    if (taken_ && side().queue.empty()) {
      side().taken = false;
    } else if (taken_) {
      pass_on();
    }
    descriptor_->drop_hold(locked_);
    if (!woken_.empty()) ready(call_, woken_);
    // A goroutine whose socket is always ready would otherwise never park.
    if (kind_ == RuntimeCall::may_park && call_.processor().charge_io()) call_.machine().yield();
  }

  /// Waits for the calls that came earlier.
  Result<> take(const Context& ctx);
  /// Fails if that would mean waiting, or if the socket is closed.
  [[nodiscard]] bool try_take() noexcept {
    taken_ = descriptor_ != nullptr && !side().taken;
    if (taken_) side().taken = true;
    return taken_;
  }

  [[nodiscard]] Descriptor& descriptor() const noexcept { return *descriptor_; }
  [[nodiscard]] Descriptor::Side& side() const noexcept { return descriptor_->side(direction_); }
  [[nodiscard]] Netpoller& poller() const noexcept { return call_.processor().poller(); }
  [[nodiscard]] bool batches_sends() const noexcept { return call_.processor().batches_sends(); }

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
  [[noreturn]] static void refuse_thread();
  void pass_on() noexcept;

  RuntimeCall call_;
  Descriptor* descriptor_;
  Direction direction_;
  RuntimeCall::Kind kind_;
  bool taken_ = false;
  Locked locked_;
  ReadyList woken_;
};

}  // namespace dunlin::detail
