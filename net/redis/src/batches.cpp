// Pipelines and transactions.
#include <dunlin/core/go.hpp>
#include <dunlin/core/random.hpp>

#include <random>

#include "error.hpp"
#include "spans.hpp"

namespace dunlin::redis {
namespace detail {
namespace {

constexpr int most_watch_attempts = 50;
constexpr Duration watch_pause_step = 1ms;

Result<Route> route_of_all(std::string_view request, const std::vector<std::size_t>& starts) {
  Route route = Route::read;
  for (const std::size_t start : starts)
    route = std::max(route, DUNLIN_TRY(route_of(request.substr(start), Setting::in_batch)));
  return route;
}

std::optional<Error> first_refusal(std::span<const Value> replies) {
  const auto found = std::ranges::find(replies, Value::Kind::error, &Value::kind);
  if (found == replies.end()) return std::nullopt;
  return refusal(*found).error().wrap(fmt::format("command {}", found - replies.begin() + 1));
}

Result<Replies> unless_refused(Replies replies) {
  if (const std::optional<Error> error = first_refusal(replies)) return fail(error->with_detail(std::move(replies)));
  return replies;
}

/// Gives the reply to EXEC, which is nil if a watched key has changed.
Result<Value> execute(const Context& ctx, Links::Lease& lease, std::string_view commands, std::size_t count) {
  // If MULTI were refused, commands that had been sent with it would run one by one.
  Value begun;
  DUNLIN_TRY(exchange_on(ctx, *lease, Route::read, encode("MULTI"), {&begun, 1}));
  DUNLIN_TRY(std::move(begun).as<void>());
  Replies replies(count + 1);
  DUNLIN_TRY(exchange_on(ctx, *lease, Route::own, std::string(commands) + encode("EXEC"), replies));
  if (replies.back().kind != Value::Kind::error) return std::move(replies.back());
  return fail(first_refusal(replies)->wrap("the transaction did not run"));
}

class WatchedReads final : public Reads {
 public:
  explicit WatchedReads(const Link& link) noexcept : link_(link) {}

 private:
  [[nodiscard]] Result<Value> send(const Context& ctx, std::string_view request) const override {
    const Route route = DUNLIN_TRY(route_of(request, Setting::alone));
    if (route == Route::blocking) return fail(std::errc::invalid_argument, "a blocking command cannot run in a watch");
    Value reply;
    DUNLIN_TRY(exchange_on(ctx, link_, route, request, {&reply, 1}));
    return reply;
  }

  const Link& link_;
};

/// At random, so that the clients in a conflict do not meet again.
Duration watch_pause(int attempts) {
  std::minstd_rand random(random_seed());
  return Duration(std::uniform_int_distribution<Duration::rep>(0, (attempts * watch_pause_step).count())(random));
}

}  // namespace
}  // namespace detail

Result<Replies> Client::pipeline(const Context& ctx, const Batch& batch) const {
  const auto run = [&](const Context& span) -> Result<Replies> {
    const detail::Route route = DUNLIN_TRY(detail::route_of_all(batch.request_, batch.starts_));
    Replies replies(batch.size());
    if (!replies.empty()) DUNLIN_TRY(links_->exchange(span, route, batch.request_, replies));
    return detail::unless_refused(std::move(replies));
  };
  return detail::traced(ctx, *links_, [] { return "PIPELINE"; }, run);
}

// A connection is kept only after an EXEC or an UNWATCH, which leave it with no transaction and no watched key.

Result<Replies> Client::transaction(const Context& ctx, const Batch& batch) const {
  const auto run = [&](const Context& span) -> Result<Replies> {
    DUNLIN_TRY(detail::route_of_all(batch.request_, batch.starts_));
    detail::Links::Lease lease = DUNLIN_TRY(links_->borrow(span, detail::Route::own));
    Value executed = DUNLIN_TRY(detail::execute(span, lease, batch.request_, batch.size()));
    lease.keep();
    return detail::unless_refused(std::move(executed.elements));
  };
  return detail::traced(ctx, *links_, [] { return "MULTI"; }, run);
}

Result<Replies> Client::watch(const Context& ctx, const std::vector<std::string>& keys, const Plan& plan) const {
  const auto run = [&](const Context& span) -> Result<Replies> {
    detail::Links::Lease lease = DUNLIN_TRY(links_->borrow(span, detail::Route::own));
    for (int attempts = 1; attempts <= detail::most_watch_attempts; ++attempts) {
      if (attempts > 1) DUNLIN_TRY(sleep(span, detail::watch_pause(attempts)));
      Value watched;
      DUNLIN_TRY(exchange_on(span, *lease, detail::Route::read, detail::encode("WATCH", keys), {&watched, 1}));
      DUNLIN_TRY(std::move(watched).as<void>());
      Batch batch;
      if (const Result<> planned = plan(detail::WatchedReads(*lease), batch); !planned) {
        Value unwatched;
        const Result<> answered =
            exchange_on(span, *lease, detail::Route::read, detail::encode("UNWATCH"), {&unwatched, 1});
        if (answered && unwatched.text == "OK") lease.keep();
        return fail(planned.error());
      }
      DUNLIN_TRY(detail::route_of_all(batch.request_, batch.starts_));
      Value executed = DUNLIN_TRY(detail::execute(span, lease, batch.request_, batch.size()));
      if (executed.kind == Value::Kind::nil) continue;
      lease.keep();
      return detail::unless_refused(std::move(executed.elements));
    }
    return fail(make_error_code(Code::conflict));
  };
  return detail::traced(ctx, *links_, [] { return "WATCH"; }, run);
}

}  // namespace dunlin::redis
