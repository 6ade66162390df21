// A Link's life, and its inbox. Its sending is in link_send.cpp.
#include "websocket/link.hpp"

#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/recover.hpp>

namespace dunlin::http::detail::ws {

using http::CloseStatus;

std::shared_ptr<Link> Link::make(net::Conn conn, Role role, const http::WebSocketLimits& limits, Agreement agreement,
                                 const Context& parent, Buffer first_bytes) {
  auto link = std::make_shared<Link>(std::move(conn), role, limits, std::move(agreement), parent);
  link->control_ = std::move(first_bytes);
  link->attach(ConnAccess::socket(link->conn_));
  return link;
}

Link::Link(net::Conn conn, Role role, const http::WebSocketLimits& limits, Agreement agreement, Context parent)
    : Subscriber(Takes::text_and_binary),
      role_(role),
      conn_(std::move(conn)),
      parent_(std::move(parent)),
      terms_(Terms::share(limits, std::move(agreement))) {}

void Link::set_reader(SocketRoutine& reader) {
  const std::scoped_lock lock(mutex_);
  reader_ = &reader;
}

const CancelContext& Link::context() {
  if (ctx_) return *ctx_;
  auto made = std::make_unique<CancelContext>(parent_.with_cancel());
  const std::scoped_lock lock(mutex_);
  if (context_ended_) made->cancel(ending_->cause);
  ctx_ = std::move(made);
  return *ctx_;
}

void Link::drop_context() {
  if (!ctx_ || is_shared(*ctx_) || ctx_->done()) return;
  const std::scoped_lock lock(mutex_);
  ctx_.reset();
}

/// It unlocks first, since a cancellation may destroy a user's values.
void Link::end_context(std::unique_lock<Mutex>& lock) {
  context_ended_ = true;
  const std::optional<CancelContext> ctx = ctx_ ? std::optional(*ctx_) : std::nullopt;
  lock.unlock();
  if (ctx) ctx->cancel(ending_->cause);
}

void Link::forgo_inbox() {
  const std::scoped_lock lock(mutex_);
  has_inbox_ = false;
  receiver_is_busy_ = false;
  inbox_.reset();
  changed_.notify_all();
}

Result<http::Message> Link::recv(const Context& ctx) {
  std::unique_lock lock(mutex_);
  if (receiver_is_busy_) changed_.notify_all();
  receiver_is_busy_ = false;
  const auto is_ready = [this] { return inbox_ || drops_messages_ || !has_inbox_; };
  // The connection's own Context ends with it, and the cause says more than that.
  if (const Result<> woken = changed_.wait(ctx, lock, is_ready); !woken && !is_ready()) return fail(woken.error());
  if (!has_inbox_)
    return fail(std::errc::operation_not_supported,
                "cannot receive: this WebSocket's messages go to on_message, or ignore_messages() was called");
  if (!inbox_) return fail(ending_->cause);
  receiver_is_busy_ = true;
  changed_.notify_all();
  return std::move(std::exchange(inbox_, nullptr)->message);
}

Result<> Link::hand_in(const Context& ctx, http::Message& message) {
  std::unique_lock lock(mutex_);
  DUNLIN_TRY(changed_.wait(ctx, lock, [this] { return !inbox_ || drops_messages_; }));
  if (drops_messages_ || !has_inbox_) return {};
  inbox_ = std::make_unique<Unread>(Unread{std::move(message)});
  inbox_->allowance.hold(inbox_->message.data.size());
  changed_.notify_all();
  return {};
}

void Link::close_after_answer(const Context& patience, CloseStatus status, Error cause) {
  const Ending foreseen{std::move(status), std::move(cause), never};
  std::unique_lock lock(mutex_);
  foreseen_ = &foreseen;
  std::ignore = changed_.wait(patience, lock, [this] { return (!inbox_ && !receiver_is_busy_) || ending_; });
  foreseen_ = nullptr;
  begin_closing(foreseen.status, foreseen.cause, Late::dropped);
}

void Link::close(CloseStatus status, Error cause, Late late) {
  const std::scoped_lock lock(mutex_);
  begin_closing(std::move(status), std::move(cause), late);
}

void Link::begin_closing(CloseStatus status, Error cause, Late late) {
  if (late == Late::dropped) drops_messages_ = true;
  changed_.notify_all();
  if (ending_) return;
  if (foreseen_ != nullptr) std::tie(status, cause) = std::tie(foreseen_->status, foreseen_->cause);
  const bool has_frame = status.code != CloseStatus::abnormal;
  ending_ = std::make_unique<Ending>(
      Ending{std::move(status), std::move(cause), after(limits().close_timeout), /*frame_sent=*/!has_frame});
  closing_.store(true, std::memory_order_release);
  refuse_mail();
  if (has_frame) start_writer();
  if (reader_ != nullptr) reader_->nudge();
}

void Link::on_overflow() {
  count_connection_error();
  begin_closing({CloseStatus::policy_violation, "too slow"}, {Errc::closed, "the peer fell too far behind"},
                Late::dropped);
}

bool Link::on_gap() {
  begin_closing({CloseStatus::try_again_later, "messages may have been missed"},
                {Errc::closed, "the hub has had a gap"}, Late::delivered);
  return true;
}

void Link::abort(Error cause) {
  close({.code = CloseStatus::abnormal}, std::move(cause));
  conn_.abort();
  std::unique_lock lock(mutex_);
  end_context(lock);  // the reader may be inside a handler that waits for that
}

bool Link::drops_messages() const {
  if (!is_closing()) return false;
  const std::scoped_lock lock(mutex_);
  return drops_messages_;
}

void Link::end(Error cause) {
  std::unique_lock lock(mutex_);
  reader_ = nullptr;
  begin_closing({.code = CloseStatus::abnormal}, std::move(cause), Late::dropped);
  take_mail();
  control_.reset();
  lock.unlock();
  conn_.close();
  leave_all();
  lock.lock();
  ended_ = true;
  changed_.notify_all();
  end_context(lock);
}

Result<> Link::await_end(const Context& ctx) {
  std::unique_lock lock(mutex_);
  const Result<> woken = changed_.wait(ctx, lock, [this] { return ended_; });
  const bool is_over = ended_ || context_ended_ || (ending_ && parent_.done());  // `ctx` may be the connection's own
  return is_over ? Result<>() : woken;
}

}  // namespace dunlin::http::detail::ws
