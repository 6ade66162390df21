#include "links.hpp"

#include <dunlin/core/go.hpp>

#include "error.hpp"

namespace dunlin::redis::detail {
namespace {

/// How long a caller whose context has ended waits to learn what happened.
constexpr Duration reply_grace = 100ms;
/// The server ignores a CLIENT UNBLOCK that overtakes the command.
constexpr Duration unblock_period = 10ms;
constexpr int most_connections_tried = 3;

net::Pool<Link> make_pool(const std::shared_ptr<Dialer>& dialer, std::size_t size, Duration reply_timeout) {
  const auto open = [dialer, reply_timeout](const Context& ctx, std::string_view /*key*/) -> Result<Link> {
    Wire wire = DUNLIN_TRY(dialer->dial_patiently(ctx));
    return Link(std::move(wire), reply_timeout);
  };
  return net::Pool<Link>(open, {.max_connections = size},
                         [](const Context&, const Link& link) { return link.is_usable(); });
}

std::unexpected<Error> in_doubt(const Error& why) {
  return fail(why.caused_by(failure(Code::outcome_unknown, "the command may or may not have run").error()));
}

bool is_lost(const Error& error) noexcept {
  return error == Code::unavailable || error == Code::outcome_unknown;
}

}  // namespace

Result<> exchange_on(const Context& ctx, const Link& link, Route route, std::string_view request,
                     std::span<Value> replies) {
  DUNLIN_TRY(ctx.check());
  Call call(link, request, replies);
  Result<> answered = call.wait(ctx);
  if (answered) return {};
  if (route == Route::read && answered.error() == Code::outcome_unknown) {
    return failure(Code::unavailable, "the connection to Redis was lost before the reply came");
  }
  if (route == Route::read || is_lost(answered.error()) || call.withdraw()) return answered;
  return call.wait(Context().with_timeout(reply_grace)) ? Result<>() : in_doubt(answered.error());
}

Links::Links(Endpoint endpoint, const ClientOptions& options)
    : dialer(std::make_shared<Dialer>(std::move(endpoint), options)),
      own_(make_pool(dialer, options.max_connections, options.reply_timeout)),
      blocking_(make_pool(dialer, options.max_blocking, Duration::max())) {}

Result<> Links::open_first(const Context& ctx) {
  Wire wire = DUNLIN_TRY(dialer->dial_once(ctx));
  const std::scoped_lock lock(shared_->mutex);
  shared_->link = std::make_shared<Link>(std::move(wire), dialer->options.reply_timeout);
  return {};
}

// It is opened in a goroutine of its own, so that callers with short deadlines do not each begin again.
Result<std::shared_ptr<Link>> Links::shared_link(const Context& ctx) {
  Shared& shared = *shared_;
  std::unique_lock lock(shared.mutex);
  if (shared.link && *shared.link && (*shared.link)->is_usable()) return shared.link;
  if (!shared.is_opening) {
    go([state = shared_, opener = dialer, lifetime = lifetime_] {
      Result<Wire> wire = opener->dial_patiently(lifetime);
      const std::scoped_lock own_lock(state->mutex);
      if (wire) state->link = std::make_shared<Link>(*std::move(wire), opener->options.reply_timeout);
      if (!wire) state->link = fail(wire.error());
      ++state->openings;
      state->is_opening = false;
      state->opened.notify_all();
    });
  }
  shared.is_opening = true;
  const Result<> waited =
      shared.opened.wait(ctx, lock, [&, before = shared.openings] { return shared.openings != before; });
  return waited ? shared.link : fail(dialer->explain(waited.error()));
}

Result<Links::Lease> Links::borrow(const Context& ctx, Route route, std::string_view kind) {
  Result<Lease> lease = (route == Route::blocking ? blocking_ : own_).take(ctx, kind);
  if (!lease) return fail(dialer->explain(lease.error()));
  return lease;
}

Result<> Links::exchange(const Context& ctx, Route route, std::string_view request, std::span<Value> replies) {
  if (route == Route::blocking) return exchange_blocking(ctx, request, replies);
  if (route != Route::own) return exchange_shared(ctx, route, request, replies);
  Lease lease = DUNLIN_TRY(borrow(ctx, route, "script"));  // apart from transactions, since a `watch` may run one
  Result<> answered = exchange_on(ctx, *lease, route, request, replies);
  if (answered || !outcome_is_unknown(answered.error())) lease.keep();
  return answered;
}

Result<> Links::exchange_shared(const Context& ctx, Route route, std::string_view request, std::span<Value> replies) {
  for (int tried = 1;; ++tried) {
    const std::shared_ptr<Link> link = DUNLIN_TRY(shared_link(ctx));
    Result<> answered = exchange_on(ctx, *link, route, request, replies);
    if (answered || answered.error() != Code::unavailable || tried == most_connections_tried) return answered;
  }
}

// To close the connection would lose an element that the server had just popped. So the server is asked to end the
// wait.
Result<> Links::exchange_blocking(const Context& ctx, std::string_view request, std::span<Value> replies) {
  Lease lease = DUNLIN_TRY(borrow(ctx, Route::blocking));
  Call call(*lease, request, replies);
  const Result<> answered = call.wait(ctx);
  if (answered || is_lost(answered.error()) || call.withdraw()) {
    lease.keep();
    return answered;
  }
  const Context grace = Context().with_timeout(reply_grace);
  const std::string unblock = encode("CLIENT", "UNBLOCK", lease->client_id(), "ERROR");
  bool may_be_unblocked_later = false;
  do {
    if (grace.done()) return in_doubt(answered.error());
    Value ignored;
    may_be_unblocked_later |= !exchange_shared(grace, Route::read, unblock, {&ignored, 1});
  } while (!call.wait(grace.with_timeout(unblock_period)) && lease->is_usable());
  if (!call.wait(grace)) return in_doubt(answered.error());
  if (!may_be_unblocked_later) lease.keep();
  const bool was_unblocked =
      replies.size() == 1 && replies[0].kind == Value::Kind::error && replies[0].text.starts_with("UNBLOCKED");
  return was_unblocked ? answered : Result<>();
}

}  // namespace dunlin::redis::detail
