// Doing things at a rate. Neither of these has a goroutine or a timer of its own, so there is nothing to stop.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/select_case.hpp>

#include <atomic>
#include <tuple>

namespace dunlin {

/// Ticks on a fixed grid, so it does not drift. If its user is slow, one tick is kept and the rest are dropped.
/// It is for one goroutine or thread at a time.
class Ticker {
 public:
  /// Panics unless `period` is above zero.
  explicit Ticker(Duration period) { reset(period); }

  /// Parks until the next tick, or fails with the context's error.
  [[nodiscard]] Result<> wait(const Context& ctx);
  void wait() { std::ignore = wait(Context()); }

  /// Starts again from now.
  void reset(Duration period);

  /// When the next tick is due.
  [[nodiscard]] TimePoint next() const noexcept { return next_; }

 private:
  template <std::invocable F>
  friend auto on_tick(Ticker& ticker, F fn);

  void take_tick() noexcept;

  Duration period_{};
  TimePoint next_;
};

/// A case for `select`, which is ready when a tick is due.
template <std::invocable F>
auto on_tick(Ticker& ticker, F fn) {
  return detail::TimeCase([&ticker] { return ticker.next(); },
                          [&ticker, fn = std::move(fn)]() mutable {
                            ticker.take_tick();
                            return fn();
                          });
}

struct RateLimiterOptions {
  double per_second = 1;
  /// How many may pass at once, after a quiet time.
  std::size_t burst = 1;
};

/// A token bucket, which starts full. Any thread may use it.
class RateLimiter {
 public:
  /// Panics unless both options are above zero.
  explicit RateLimiter(const RateLimiterOptions& options);

  /// Takes `count` tokens, if they are there now.
  [[nodiscard]] bool try_acquire(std::size_t count = 1) noexcept;

  /// Parks until they are; callers are served in order. It fails with `Errc::too_large` for more than the burst, with
  /// the context's error, or at once with `Errc::deadline_exceeded` if the wait would outlast the deadline.
  [[nodiscard]] Result<> acquire(const Context& ctx, std::size_t count = 1);

  /// The same, but panics for more than the burst.
  void acquire(std::size_t count = 1);

 private:
  struct Reservation {
    double empty_at;
    Duration wait;
  };

  std::optional<Reservation> reserve(std::size_t count, TimePoint deadline) noexcept;

  const RateLimiterOptions options_;
  const TimePoint origin_ = now();
  std::atomic<double> empty_at_;  // when the bucket was or will be empty, counted in tokens since origin_
};

}  // namespace dunlin
