#include <dunlin/core/defer.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/log.hpp>
#include <dunlin/net/inbox.hpp>

#include <algorithm>

namespace dunlin::net {
namespace {

constexpr std::size_t buffered_notices = 256;
constexpr Duration longest_stall = 30s;
constexpr Duration first_resubscribe_pause = 10ms;
constexpr Duration longest_resubscribe_pause = 1s;

Result<> hand_over(const Context& ctx, const Sender<Notice>& notices, Notice notice) {
  if (notices.send(ctx.with_timeout(longest_stall), std::move(notice))) return {};
  return fail(Errc::full, "the program has stopped reading it");
}

/// It returns only to fail, and closes the connection.
Result<> pass_on(const Context& ctx, Inbox::Next next, const Sender<Notice>& notices) {
  for (;;) {
    Notice notice = DUNLIN_TRY(next(ctx));
    DUNLIN_TRY(hand_over(ctx, notices, std::move(notice)));
  }
}

/// The gap is told once the new subscription works, so that a reader who then catches up misses nothing further.
Result<Inbox::Next> resubscribe(const Context& ctx, const Inbox::Subscribe& subscribe, const Sender<Notice>& notices) {
  for (Duration pause = first_resubscribe_pause;; pause = std::min(2 * pause, longest_resubscribe_pause)) {
    DUNLIN_TRY(sleep(ctx, pause));
    Result<Inbox::Next> next = subscribe(ctx);
    if (next && hand_over(ctx, notices, {.is_gap = true})) return next;
  }
}

}  // namespace

Inbox::Inbox(const Receiver<Notice>& notices, const CancelContext& reading)
    : Receiver<Notice>(notices), reading_(new CancelContext(reading), [](const CancelContext* last) {
        last->cancel();
        delete last;
      }) {}

Result<Inbox> Inbox::open(const Context& ctx, Subscribe subscribe) {
  Result<Next> first = subscribe(ctx);
  if (!first) return fail(first.error());
  const Chan<Notice> notices(buffered_notices);
  const CancelContext reading = Context().with_cancel();
  go([notices, reading, subscribe = std::move(subscribe), next = std::move(first)]() mutable {
    const Defer close([&] { notices.close(); });
    for (; next; next = resubscribe(reading, subscribe, notices)) {
      const Error error = pass_on(reading, *std::move(next), notices).error();
      if (!reading.done()) write_log(reading, LogLevel::warning, "a subscription was interrupted", {{"error", error}});
    }
  });
  return Inbox(notices, reading);
}

}  // namespace dunlin::net
