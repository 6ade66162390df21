// A timeout blames the peer. If this process was stopped or starved meanwhile, the peer may have been waiting for it.
#pragma once

#include <dunlin/core/context.hpp>

namespace dunlin::detail {

/// Whether `deadline` passed so long ago that the process cannot have been running when it did.
inline bool overslept(TimePoint deadline) noexcept {
  return now() > later(deadline, 100ms);
}

/// One timeout for several waits. If the process oversleeps it, it starts again; but only once, so that a server which
/// is always behind still sheds slow peers.
class Patience {
 public:
  explicit Patience(Duration timeout) noexcept : timeout_(timeout), deadline_(after(timeout)) {}

  /// A child of `ctx` that also ends when the time is up.
  [[nodiscard]] Context limit(const Context& ctx) noexcept {
    forgive_pause();
    return ctx.with_deadline(deadline_);
  }

  /// Calls `fn` with such a Context, and returns its Result. `fn` must lose nothing by timing out.
  template <class F>
  auto wait(const Context& ctx, F fn) {
    auto result = fn(limit(ctx));
    if (!result && result.error() == Errc::deadline_exceeded && forgive_pause()) result = fn(limit(ctx));
    return result;
  }

 private:
  bool forgive_pause() noexcept {
    if (has_forgiven_ || !overslept(deadline_)) return false;
    has_forgiven_ = true;
    deadline_ = after(timeout_);
    return true;
  }

  Duration timeout_;
  TimePoint deadline_;
  bool has_forgiven_ = false;
};

}  // namespace dunlin::detail
