#include "pubsub/feed.hpp"

#include <dunlin/detail/recover.hpp>

namespace dunlin {
namespace http::detail {

Result<> Feed::collect(const Context& ctx, bool only_one) {
  DUNLIN_TRY(ctx.check());
  if (!in_hand.empty()) return {};
  owner_ = GoroutineHome::of_caller();
  is_collecting_ = true;
  std::unique_lock lock(mutex_);
  const Defer done([this] { is_collecting_ = false; });
  DUNLIN_TRY(changed_.wait(ctx, lock, [this] { return has_mail() || cut_off_; }));
  if (cut_off_) return fail(Errc::full, "the subscriber fell too far behind");
  in_hand = only_one ? Mail{take_oldest()} : take_mail();
  return {};
}

void Feed::set_outlet(const http::BodyWriter* outlet) {
  const std::scoped_lock lock(mutex_);
  owner_ = GoroutineHome::of_caller();
  outlet_ = outlet;
}

bool Feed::reader_has_room() {
  return (is_collecting_ || (outlet_ != nullptr && outlet_->peer_has_room())) && !owner_.load().has_stopped();
}

void Feed::on_overflow() {
  cut_off_ = true;
  count_connection_error();
  changed_.notify_all();
}

}  // namespace http::detail

namespace http {

Subscription::Subscription(std::unique_ptr<detail::Feed> feed) noexcept : feed_(std::move(feed)) {}
Subscription::Subscription(Subscription&& other) noexcept = default;
Subscription& Subscription::operator=(Subscription&& other) noexcept = default;
Subscription::~Subscription() = default;

Result<Event> Subscription::recv(const Context& ctx) {
  DUNLIN_TRY(feed_->collect(ctx, true));
  feed_->position.clear();
  if (feed_->in_hand.front()->is_gap) feed_->has_gap = feed_->has_told_of_gap = true;
  Event event = feed_->in_hand.front()->event;
  feed_->in_hand.pop_front();
  return event;
}

bool Subscription::has_gap() const noexcept {
  return feed_->has_gap;
}

}  // namespace http
}  // namespace dunlin
