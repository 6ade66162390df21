#include <dunlin/core/go.hpp>
#include <dunlin/core/random.hpp>
#include <dunlin/http/client_middleware.hpp>

#include <cmath>
#include <random>
#include <stdexcept>

#include "client/origin_table.hpp"
#include "client/reply_stream.hpp"
#include "message/date.hpp"
#include "message/outgoing_request.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

/// Not a wrong argument, a certificate that is refused, or a queue of this process's own that is full.
bool may_pass(const Error& error) noexcept {
  constexpr auto lasting =
      std::to_array({std::errc::invalid_argument, std::errc::protocol_error, std::errc::permission_denied,
                     std::errc::not_supported, std::errc::bad_message, std::errc::too_many_links});
  return error != Errc::full && error != Errc::too_large && error != Errc::canceled &&
         std::ranges::none_of(lasting, [&](std::errc each) { return error == each; });
}

bool deserves_retry(const http::ClientRequest& request, const Result<http::StreamingReply>& outcome) {
  const bool is_repeatable =
      !request.stream && (is_idempotent(request.method) || request.headers.contains("Idempotency-Key"));
  if (!outcome) return may_pass(outcome.error()) && (is_repeatable || was_not_sent(outcome.error()));
  const int status = outcome->status;
  return is_repeatable && (status == 408 || status == 429 || (status >= 502 && status <= 504));
}

/// A date is taken against the server's own clock, if the reply gives that.
Duration pause_asked_for(const http::Headers& reply) {
  const std::string_view text = reply.get("Retry-After").value_or("");
  if (const std::optional<std::time_t> moment = parse_date(text)) {
    const std::time_t present =
        parse_date(reply.get("Date").value_or("")).value_or(std::chrono::system_clock::to_time_t(wall_now()));
    return saturate(std::chrono::seconds(std::max<std::time_t>(*moment - present, 0)));
  }
  double seconds = 0;
  std::from_chars(text.begin(), text.end(), seconds);
  return seconds > 0 ? saturate(std::chrono::duration<double>(seconds)) : 0s;
}

class Retrier {
 public:
  explicit Retrier(const http::RetryOptions& options) : options_(options) {}

  Result<http::StreamingReply> call(const Context& ctx, http::ClientRequest& request, http::ClientNext next) {
    const std::string origin = OriginTable<double>::key_of(request.url);
    spent_.update(origin, [this](double& spent) { spent = std::max(spent - options_.budget, 0.0); });
    bool may_have_arrived = false;
    for (std::size_t attempt = 1;; ++attempt) {
      Result<http::StreamingReply> outcome = next(ctx);
      const bool goes_on = attempt < options_.attempts && !ctx.done() && deserves_retry(request, outcome);
      const std::optional<Duration> pause = goes_on ? plan_retry(ctx, origin, attempt, outcome) : std::nullopt;
      may_have_arrived = may_have_arrived || outcome || !was_not_sent(outcome.error());
      if (!pause && !outcome && may_have_arrived) return fail(as_possibly_sent(outcome.error()));
      if (!pause) return outcome;
      if (outcome) {
        ReplyStream::of(outcome->body).discard(ctx);
        outcome->body = http::ReplyBody();
      }
      DUNLIN_TRY(dunlin::sleep(ctx, *pause));
    }
  }

 private:
  /// Takes a retry from the budget and returns the pause before it, if there is time for one.
  std::optional<Duration> plan_retry(const Context& ctx, const std::string& origin, std::size_t attempt,
                                     const Result<http::StreamingReply>& outcome) {
    const Duration asked = outcome ? pause_asked_for(outcome->headers) : 0s;
    if (asked > options_.max_pause) return std::nullopt;
    const double doublings = std::min(static_cast<double>(attempt - 1), 64.0);
    const Duration full = std::min(saturate(options_.backoff * std::exp2(doublings)), options_.max_pause);
    return spent_.update(origin, [&](double& spent) -> std::optional<Duration> {
      // The jitter comes on top of Retry-After too, which tells every client the same.
      const Duration jitter = saturate(full * std::uniform_real_distribution(0.0, 0.5)(random_));
      const Duration pause =
          std::max(asked, full / 2) + std::min(jitter, options_.max_pause - std::max(asked, full / 2));
      const bool is_in_time = after(pause) < ctx.deadline().value_or(never);
      if (!is_in_time || spent + 1 > static_cast<double>(options_.burst)) return std::nullopt;
      ++spent;
      return pause;
    });
  }

  const http::RetryOptions options_;
  OriginTable<double> spent_;               // of each origin's burst
  std::minstd_rand random_{random_seed()};  // the lock of spent_
};

}  // namespace
}  // namespace dunlin::http::detail

namespace dunlin::http {

ClientMiddleware retry(const RetryOptions& options) {
  if (options.attempts == 0 || options.backoff < 0s || options.max_pause < 0s || !(options.budget >= 0)) {
    throw std::invalid_argument("http::retry needs at least one attempt, and no option may be negative");
  }
  return std::bind_front(&detail::Retrier::call, std::make_shared<detail::Retrier>(options));
}

}  // namespace dunlin::http
