#include <dunlin/core/go.hpp>
#include <dunlin/core/pacing.hpp>

#include <cmath>
#include <stdexcept>

namespace dunlin {

using Seconds = std::chrono::duration<double>;

void Ticker::reset(Duration period) {
  if (period <= Duration::zero()) throw std::invalid_argument("a Ticker's period must be above zero");
  period_ = period;
  next_ = detail::after(period);
}

Result<> Ticker::wait(const Context& ctx) {
  DUNLIN_TRY(sleep(ctx, next_ - now()));
  take_tick();
  return {};
}

void Ticker::take_tick() noexcept {
  next_ += ((now() - next_) / period_ + 1) * period_;
}

RateLimiter::RateLimiter(const RateLimiterOptions& options)
    : options_(options), empty_at_(-static_cast<double>(options.burst)) {
  if (!(options.per_second > 0) || std::isinf(options.per_second) || options.burst == 0) {
    throw std::invalid_argument("a RateLimiter's per_second and burst must be finite and above zero");
  }
}

std::optional<RateLimiter::Reservation> RateLimiter::reserve(std::size_t count, TimePoint deadline) noexcept {
  double empty_at = empty_at_.load(std::memory_order_acquire);
  for (;;) {
    const TimePoint moment = now();
    const double minted = Seconds(moment - origin_).count() * options_.per_second;
    const double tokens = std::min(minted - empty_at, static_cast<double>(options_.burst));
    const double missing = static_cast<double>(count) - tokens;
    // Less than half a nanosecond is a rounding error.
    const Duration wait = detail::saturate(std::max(Seconds(missing / options_.per_second - 0.5e-9), Seconds::zero()));
    if (wait > Duration::zero() && (deadline <= moment || wait >= deadline - moment)) return std::nullopt;
    const Reservation made{.empty_at = minted + missing, .wait = wait};
    if (empty_at_.compare_exchange_weak(empty_at, made.empty_at, std::memory_order_acq_rel)) return made;
  }
}

bool RateLimiter::try_acquire(std::size_t count) noexcept {
  return count <= options_.burst && reserve(count, TimePoint()).has_value();
}

Result<> RateLimiter::acquire(const Context& ctx, std::size_t count) {
  DUNLIN_TRY(ctx.check());
  if (count > options_.burst)
    return fail(Errc::too_large,
                fmt::format("a RateLimiter with a burst of {} cannot grant {} at once", options_.burst, count));
  std::optional<Reservation> reservation = reserve(count, ctx.deadline().value_or(detail::never));
  if (!reservation) return fail(Errc::deadline_exceeded);
  Result<> waited = sleep(ctx, reservation->wait);
  // The tokens can be given back only if nobody has been promised those that come after them.
  if (!waited)
    empty_at_.compare_exchange_strong(reservation->empty_at, reservation->empty_at - static_cast<double>(count));
  return waited;
}

void RateLimiter::acquire(std::size_t count) {
  if (const Result<> acquired = acquire(Context(), count); !acquired)
    throw std::logic_error(acquired.error().message());
}

}  // namespace dunlin
