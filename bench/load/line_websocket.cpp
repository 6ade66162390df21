// A Line to a ws:// or wss:// URL. Its request is a message, and its response is the next message that comes.
#include "line.hpp"

namespace load_tester {

Result<> Line::upgrade(const Context& ctx, const Plan& plan) {
  socket_ = DUNLIN_TRY(http::connect_websocket(ctx, std::move(conn_.conn()), plan.flags.url, *plan.websocket));
  return {};
}

Result<Answer> Line::ask_websocket(const Context& ctx, const Job& job) {
  const Plan& plan = job.plan;
  DUNLIN_TRY(plan.is_binary ? socket_->send_binary(ctx, plan.message) : socket_->send(ctx, plan.message));
  for (;;) {
    const http::Message message = DUNLIN_TRY(socket_->recv(ctx));
    if (message.data == plan.flags.expect_push) {
      count_push(job, message);
      continue;
    }
    const bool matches = !plan.flags.expect_body || message.data == *plan.flags.expect_body;
    return Answer{.body_bytes = message.data.size(), .body_matches = matches, .keep_alive = true};
  }
}

void Line::count_push(const Job& job, const http::Message& message) {
  job.tally.pushes += 1;
  was_pushed_ |= message.data == job.plan.flags.expect_push;
}

/// Takes the messages that come until `ctx` ends, or until the push that is awaited has. Returns whether it is open.
bool Line::collect_pushes(const Context& ctx, const Job& job, bool until_expected) {
  while (!until_expected || !was_pushed_) {
    const Result<http::Message> message = socket_->recv(ctx);
    if (!message) return !socket_->close_status();
    count_push(job, *message);
  }
  return true;
}

void Line::await_push(const Context& ctx, const Job& job) {
  if (is_open_) collect_pushes(ctx, job, true);
  if (!was_pushed_ && !job.ctx.done()) job.tally[Fault::timeout].add("the message of --expect-push did not come");
}

void Line::close_websocket(const Job& job) {
  job.plan.flags.reset ? socket_->abort() : socket_->close();
}

void Line::await_closed() const {
  if (socket_) std::ignore = socket_->wait(Context());  // its close_timeout bounds this
}

}  // namespace load_tester
