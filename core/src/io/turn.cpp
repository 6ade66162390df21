#include "io/turn.hpp"

#include <stdexcept>

#include "sync/wait.hpp"

namespace dunlin::detail {

Turn::Turn(Descriptor* descriptor, Direction direction, RuntimeCall::Kind kind)
    : call_(kind), descriptor_(descriptor), direction_(direction), kind_(kind) {
  if (call_.goroutine() == nullptr) {
    throw std::logic_error("network I/O needs a goroutine: do it inside run(), go() or Runtime::block_on");
  }
  if (descriptor_ == nullptr) return;
  locked_ = Locked(descriptor_->lock);
  if (descriptor_->closed) {
    descriptor_ = nullptr;
    locked_.unlock();
  } else {
    ++descriptor_->holds;
  }
}

Turn::~Turn() {
  if (descriptor_ == nullptr) return;
  if (taken_) side().taken = wake_first(side().queue, woken_);
  descriptor_->drop_hold(locked_);
  if (!woken_.empty()) ready(call_, woken_);
  // A goroutine whose socket is always ready would otherwise never park.
  if (kind_ == RuntimeCall::may_park && call_.processor().charge_io()) call_.machine().yield();
}

bool Turn::try_take() noexcept {
  taken_ = descriptor_ != nullptr && !std::exchange(side().taken, true);
  return taken_;
}

Result<> Turn::take(const Context& ctx) {
  if (descriptor_ == nullptr) return fail(Errc::closed);
  DUNLIN_TRY(ctx.check());
  if (try_take()) return {};
  const Result<> handed_over = wait_in(side().queue, locked_, call_, Activity::io_turn, ctx);
  locked_.lock();
  taken_ = handed_over.has_value();
  return descriptor_->closed ? fail(Errc::closed) : handed_over;
}

Result<> Turn::wait(const Context& ctx) {
  if (descriptor_->closed) return fail(Errc::closed);
  Parker& parker = arm(call_, direction_ == Direction::in ? Activity::io_read : Activity::io_write, ctx);
  side().waiter = &parker;
  locked_.unlock();
  const Wake wake = park(call_, parker, ctx);
  locked_.lock();
  side().waiter = nullptr;
  return descriptor_->closed ? fail(Errc::closed) : to_result(wake, ctx);
}

Result<> Turn::wait_until_ready(const Context& ctx) {
  if (descriptor_->closed) return fail(Errc::closed);
  if (side().ready) return ctx.check();
  DUNLIN_TRY(poller().watch(*descriptor_, direction_));
  return wait(ctx);
}

}  // namespace dunlin::detail
