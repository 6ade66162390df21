#include "line.hpp"

#include <dunlin/core/wait_group.hpp>
#include <dunlin/net/dial.hpp>

#include "codec/h1/response_parser.hpp"
#include "net/internal/conn_access.hpp"

namespace load {
namespace {

using detail::ConnAccess;

constexpr std::size_t largest_head = std::size_t{256} << 10;

/// This much fits any socket. More may not, and the server may begin its response without having read it.
constexpr std::size_t largest_posted_request = 2048;

constexpr Duration time_to_collect_input = 100ms;

/// The body is compared as it passes, and never kept.
Result<Answer> read_answer(const Context& ctx, net::Conn& conn, const Plan& plan) {
  detail::ResponseParser parser(largest_head, plan.method == "HEAD");
  detail::Buffer input;
  std::optional<detail::ResponseHead> head;
  while (!head) {
    DUNLIN_TRY(ConnAccess::read(conn, ctx, input));
    head = DUNLIN_TRY(parser.parse_head(input));
  }

  Answer answer{.status = head->status};
  const std::optional<std::string>& expected = plan.flags.expect_body;
  for (;;) {
    const std::string_view piece = DUNLIN_TRY(parser.parse_body(input));
    if (expected && answer.body_matches) {
      answer.body_matches = expected->compare(answer.body_bytes, piece.size(), piece) == 0;
    }
    answer.body_bytes += piece.size();
    if (parser.finished()) break;
    if (const Result<std::size_t> count = ConnAccess::read(conn, ctx, input); !count) {
      if (count.error() != Errc::eof) return fail(count.error());
      DUNLIN_TRY(parser.parse_eof());
    }
  }
  if (!input.empty()) return fail(std::errc::bad_message, "bytes follow the response");
  if (expected && answer.body_bytes != expected->size()) answer.body_matches = false;
  answer.keep_alive = parser.keep_alive();
  return answer;
}

Result<Answer> ask(const Context& ctx, net::Conn& conn, const Plan& plan) {
  if (plan.request.size() <= largest_posted_request) {
    detail::Buffer output;
    output.append(plan.request);
    if (!ConnAccess::post(conn, output)) DUNLIN_TRY(conn.write(ctx, plan.request));
    return read_answer(ctx, conn, plan);
  }

  const CancelContext writing = ctx.with_cancel();
  Result<> written;
  WaitGroup writer;
  writer.go([&] { written = conn.write(writing, plan.request); });
  Result<Answer> answer = read_answer(ctx, conn, plan);
  if (!answer || !answer->keep_alive) writing.cancel();
  writer.wait();
  if (answer && !written) answer->keep_alive = false;
  return answer;
}

Fault classify(const Error& error) noexcept {
  if (error == Errc::deadline_exceeded || error == std::errc::timed_out) return Fault::timeout;
  if (error == Errc::eof || error == Errc::closed) return Fault::closed;
  if (error == std::errc::bad_message || error == Errc::too_large) return Fault::protocol;
  return error == std::errc::protocol_error ? Fault::tls : Fault::reset;
}

/// Some servers announce an idle timeout.
bool is_farewell(std::string_view bytes) noexcept {
  return bytes.starts_with("HTTP/1.1 408") || bytes.starts_with("HTTP/1.0 408");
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
  conn_ = *std::move(conn);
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
  if (!is_open_ || socket_ || !ConnAccess::socket(conn_).has_input()) return;
  detail::Buffer input;
  const Result<std::size_t> count = ConnAccess::read(conn_, Context().with_timeout(time_to_collect_input), input);
  if (!count && count.error() == Errc::deadline_exceeded) return;  // it was a message of TLS's own
  if (count && !is_farewell(input.view())) {
    job.tally[Fault::protocol].add("bytes came that no request had asked for");
  } else {
    job.tally.closed_while_idle += 1;
  }
  close(job);
}

void Line::close(const Job& job) noexcept {
  if (!std::exchange(is_open_, false)) return;
  if (socket_) close_websocket(job);
  if (job.plan.flags.reset) ConnAccess::abort(conn_);
  conn_ = net::Conn();
  job.tally.connections -= 1;
}

}  // namespace load
