#include "line.hpp"

#include <dunlin/net/dial.hpp>

namespace load {
namespace {

/// The body is compared as it passes, and never kept.
Result<Answer> ask(const Context& ctx, http::ClientConn& conn, const Plan& plan) {
  Answer answer;
  const std::optional<std::string>& expected = plan.flags.expect_body;
  const Result<http::ReplyHead> head = conn.exchange(ctx, *plan.request, [&](std::string_view piece) {
    if (expected && answer.body_matches)
      answer.body_matches = expected->compare(answer.body_bytes, piece.size(), piece) == 0;
    answer.body_bytes += piece.size();
  });
  if (!head) return fail(head.error());
  if (expected && answer.body_bytes != expected->size()) answer.body_matches = false;
  answer.status = head->status;
  answer.keep_alive = head->keep_alive;
  return answer;
}

Fault classify(const Error& error) noexcept {
  if (error == Errc::deadline_exceeded || error == std::errc::timed_out) return Fault::timeout;
  if (error == Errc::eof || error == Errc::closed) return Fault::closed;
  if (error == std::errc::bad_message || error == Errc::too_large) return Fault::protocol;
  return error == std::errc::protocol_error ? Fault::tls : Fault::reset;
}

void count_fault(const Job& job, Fault kind, const Error& error) {
  if (!job.ctx.done()) job.tally[kind].add(error.message());
}

void check(const Job& job, const Answer& answer) {
  const int expected = job.plan.flags.expect_status;
  if (expected != 0 ? answer.status != expected : answer.status >= 400) {
    job.tally[Fault::status].add(fmt::format("the status is {}", answer.status));
  } else if (!answer.body_matches) {
    job.tally[Fault::body].add(fmt::format("a body of {} bytes is not the one expected", answer.body_bytes));
  }
}

}  // namespace

bool Line::open(const Job& job) {
  if (is_open_) return true;
  const Plan& plan = job.plan;
  const Context ctx = job.ctx.with_timeout(plan.flags.timeout);
  const net::Address source = plan.sources.empty() ? net::Address() : plan.sources[number_ % plan.sources.size()];
  Result<net::Conn> conn = net::dial(ctx, plan.peer, {.local_address = source});
  const Fault step = conn ? Fault::tls : Fault::connect;
  if (conn && plan.tls) conn = plan.tls->connect(ctx, *std::move(conn), plan.url.host);
  if (!conn) {
    count_fault(job, step, conn.error());
    return false;
  }
  conn_ = http::ClientConn(*std::move(conn));
  if (const Result<> upgraded = plan.websocket ? upgrade(ctx, plan) : Result<>(); !upgraded) {
    count_fault(job, Fault::connect, upgraded.error());
    return false;
  }
  is_open_ = true;
  job.tally.connections += 1;
  if (std::exchange(was_open_, true)) job.tally.reconnects += 1;
  return true;
}

std::optional<std::uint64_t> Line::exchange(const Job& job) {
  if (!open(job)) return std::nullopt;
  const Context ctx = job.ctx.with_timeout(job.plan.flags.timeout);
  const Result<Answer> answer = socket_ ? ask_websocket(ctx, job) : ask(ctx, conn_, job.plan);
  if (!answer) {
    const Fault kind = classify(answer.error());
    count_fault(job, socket_ && kind == Fault::tls ? Fault::protocol : kind, answer.error());
    if (!job.ctx.done()) close(job);
    return std::nullopt;
  }
  check(job, *answer);
  if (!answer->keep_alive) close(job);
  return answer->body_bytes;
}

void Line::check_idle(const Job& job) {
  if (is_open_ && socket_ && !collect_pushes(Context().with_deadline({}), job, false)) {
    job.tally.closed_while_idle += 1;
    close(job);
  }
  if (!is_open_ || socket_) return;
  const Result<> usable = conn_.check_idle();
  if (usable) return;
  if (usable.error() == std::errc::bad_message) {
    job.tally[Fault::protocol].add(usable.error().message());
  } else {
    job.tally.closed_while_idle += 1;
  }
  close(job);
}

void Line::close(const Job& job) noexcept {
  if (!std::exchange(is_open_, false)) return;
  if (socket_) close_websocket(job);
  if (job.plan.flags.reset) conn_.conn().abort();
  conn_ = {};
  job.tally.connections -= 1;
}

}  // namespace load
