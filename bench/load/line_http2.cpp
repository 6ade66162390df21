// A Line that speaks HTTP/2, and so carries several requests at once.
#include "line.hpp"
#include "multiplexer.hpp"

namespace load_tester {
namespace {

constexpr int most_fruitless_tries = 3;

}  // namespace

Result<> Line::begin_http2(const Context& ctx, const Job& job) {
  const Plan& plan = job.plan;
  multiplexer_ = DUNLIN_TRY(Multiplexer::open(ctx, std::move(conn_.conn()), plan.flags.streams > 1));
  job.tally.http2_streams.raise_to(std::min(plan.flags.streams, multiplexer_->account().most_streams));
  if (plan.flags.reset) multiplexer_->end_with_reset();
  return {};
}

/// Needs `mutex_`. The requests that are under way keep the old connection until they end.
void Line::drop_if_spent(const Job& job) {
  if (!multiplexer_ || multiplexer_->takes_requests()) return;
  if (const Multiplexer::Account account = multiplexer_->account(); account.unreported) {
    count_failure(job, *account.unreported, nullptr);
  } else if (account.stopped_while_idle) {
    job.tally.closed_while_idle += 1;
  }
  close(job);
}

std::optional<Answer> Line::ask_in_http2(const Job& job, const Request& request) {
  const Context ctx = job.ctx.with_timeout(job.plan.flags.timeout);
  for (int fruitless = 0; fruitless < most_fruitless_tries;) {
    std::unique_lock lock(mutex_);
    drop_if_spent(job);
    if (!open(ctx, job)) return std::nullopt;
    const std::shared_ptr<Multiplexer> multiplexer = multiplexer_;
    lock.unlock();
    const Result<std::optional<Answer>> answer = multiplexer->exchange(ctx, request);
    if (!answer) count_failure(job, answer.error(), &request);
    if (!answer || *answer) return answer.value_or(std::nullopt);
    // A server may take a few requests on each connection, and then it is only a matter of turns.
    if (multiplexer->takes_requests() || !multiplexer->account().has_been_used) ++fruitless;
  }
  count_failure(job, {std::errc::connection_reset, "the server refused the request, again and again"}, &request);
  return std::nullopt;
}

}  // namespace load_tester
