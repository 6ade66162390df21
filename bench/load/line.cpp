#include "line.hpp"

#include <dunlin/net/dial.hpp>

namespace load_tester {
namespace {

Result<Answer> ask(const Context& ctx, http::ClientConn& conn, const Request& request) {
  Answer answer;
  const auto on_body = [&](std::string_view piece) { answer.read(request, piece); };
  const Result<http::ReplyHead> head = conn.exchange(ctx, *request.http1, on_body);
  if (!head) return fail(head.error());
  answer.finish(request);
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

/// Where there are several requests, it says which.
void count_fault_of(const Job& job, const Request* request, Fault kind, const std::string& message) {
  const bool names_it = request != nullptr && job.plan.mix.size() > 1;
  job.tally[kind].add(names_it ? fmt::format("{} {}: {}", request->method, request->target, message) : message);
}

void check(const Job& job, const Request* request, const Answer& answer) {
  const int expected = request != nullptr ? request->expect_status : 0;
  if (expected != 0 ? answer.status != expected : answer.status >= 400) {
    count_fault_of(job, request, Fault::status, fmt::format("the status is {}", answer.status));
  } else if (!answer.body_matches) {
    count_fault_of(job, request, Fault::body,
                   fmt::format("a body of {} bytes is not the one expected", answer.body_bytes));
  }
}

}  // namespace

bool Line::open(const Context& ctx, const Job& job) {
  if (is_open_) return true;
  const Plan& plan = job.plan;
  const net::Address source = plan.sources.empty() ? net::Address() : plan.sources[number_ % plan.sources.size()];
  Result<net::Conn> conn = net::dial(ctx, plan.peer, {.local_address = source});
  const Fault step = conn ? Fault::tls : Fault::connect;
  if (conn && plan.tls) conn = plan.tls->connect(ctx, *std::move(conn), plan.url.host);
  if (conn && plan.tls && plan.flags.http2 && conn->tls().value_or(net::TlsInfo()).protocol != "h2") {
    conn = fail(std::errc::protocol_not_supported, "the server does not offer HTTP/2");
  }
  if (!conn) {
    count_fault(job, step, conn.error());
    return false;
  }
  conn_ = http::ClientConn(*std::move(conn));
  const Result<> begun = plan.websocket ? upgrade(ctx, plan) : plan.flags.http2 ? begin_http2(ctx, job) : Result<>();
  if (!begun) {
    count_fault(job, Fault::connect, begun.error());
    return false;
  }
  is_open_ = true;
  job.tally.connections += 1;
  if (std::exchange(was_open_, true)) job.tally.reconnects += 1;
  return true;
}

std::optional<Answer> Line::exchange(const Job& job) {
  const Request* request = job.plan.websocket ? nullptr : &job.next_request();
  const bool is_http2 = request != nullptr && job.plan.flags.http2;
  const std::optional<Answer> answer = is_http2 ? ask_in_http2(job, *request) : ask_alone(job, request);
  if (!answer) return std::nullopt;
  check(job, request, *answer);
  if (!answer->keep_alive) close(job);
  return answer;
}

/// With no request, it sends the WebSocket's message.
std::optional<Answer> Line::ask_alone(const Job& job, const Request* request) {
  if (!open(job)) return std::nullopt;
  const Context ctx = job.ctx.with_timeout(job.plan.flags.timeout);
  const Result<Answer> answer = request != nullptr ? ask(ctx, conn_, *request) : ask_websocket(ctx, job);
  if (answer) return *answer;
  count_failure(job, answer.error(), request);
  if (!job.ctx.done()) close(job);
  return std::nullopt;
}

void Line::count_failure(const Job& job, const Error& error, const Request* request) {
  if (job.ctx.done()) return;
  const Fault kind = classify(error);
  count_fault_of(job, request, request == nullptr && kind == Fault::tls ? Fault::protocol : kind, error.message());
}

void Line::check_idle(const Job& job) {
  if (job.plan.flags.http2) {
    const std::scoped_lock lock(mutex_);
    return drop_if_spent(job);
  }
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
  multiplexer_.reset();
  job.tally.connections -= 1;
}

}  // namespace load_tester
