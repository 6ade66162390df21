/// @file
/// `Ticker` and `RateLimiter`: doing things at a steady rate.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/select_case.hpp>

#include <atomic>
#include <tuple>

namespace dunlin {

/// Ticks at a fixed interval, without drifting.
///
/// ```cpp
/// Ticker ticker(1s);
/// while (ticker.wait(ctx)) write_log("tick");
/// ```
///
/// If you are slow to take ticks, one tick is kept and the others are dropped. Only one goroutine or thread may use a
/// Ticker at a time. A Ticker has no goroutine or timer of its own, so you need not stop it.
class Ticker {
 public:
  /// Makes a ticker whose first tick is one `period` from now. Panics unless `period` is above zero.
  explicit Ticker(Duration period) { reset(period); }

  /// Waits for the next tick. Fails with the context's error if `ctx` is cancelled first.
  [[nodiscard]] Result<> wait(const Context& ctx);

  /// Waits for the next tick.
  void wait() { std::ignore = wait(Context()); }

  /// Starts again, with the next tick one `period` from now. Panics unless `period` is above zero.
  void reset(Duration period);

  /// Returns the time at which the next tick is due.
  [[nodiscard]] TimePoint next() const noexcept { return next_; }

 private:
  template <std::invocable F>
  friend auto on_tick(Ticker& ticker, F fn);

  void take_tick() noexcept;

  Duration period_{};
  TimePoint next_;
};

/// Makes a case for `select` that is ready when a tick is due. If the case is chosen, it takes the tick and calls `fn`.
template <std::invocable F>
auto on_tick(Ticker& ticker, F fn) {
  return detail::TimeCase([&ticker] { return ticker.next(); },
                          [&ticker, fn = std::move(fn)]() mutable {
                            ticker.take_tick();
                            return fn();
                          });
}

/// The rate that a RateLimiter allows.
struct RateLimiterOptions {
  /// How many tokens are added each second, which is the sustained rate.
  double per_second = 1;
  /// The most tokens that the bucket holds, and so the most that can be taken at once after a quiet time.
  std::size_t burst = 1;
};

/// Limits how often something happens, with a bucket of tokens that starts full and refills at a steady rate.
///
/// Any thread may use it. It has no goroutine or timer of its own, so you need not stop it.
class RateLimiter {
 public:
  /// Makes a full bucket. Panics unless both options are finite and above zero.
  explicit RateLimiter(const RateLimiterOptions& options);

  /// Takes `count` tokens and returns true if they are available now. It never waits.
  [[nodiscard]] bool try_acquire(std::size_t count = 1) noexcept;

  /// Waits until `count` tokens are available, and takes them. Callers are served in order.
  ///
  /// Fails with the context's error if `ctx` is cancelled first. Fails at once with `Errc::deadline_exceeded` if the
  /// wait would outlast the context's deadline, or with `Errc::too_large` if `count` is more than `burst`.
  [[nodiscard]] Result<> acquire(const Context& ctx, std::size_t count = 1);

  /// Waits until `count` tokens are available, and takes them. Panics if `count` is more than `burst`.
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
