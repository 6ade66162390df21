#include "push/feed.hpp"

#include <dunlin/detail/recover.hpp>

namespace dunlin {
namespace detail {

Result<> Feed::collect(const Context& ctx, bool only_one) {
  DUNLIN_TRY(ctx.check());
  if (!in_hand.empty()) return {};
  std::unique_lock lock(mutex_);
  DUNLIN_TRY(changed_.wait(ctx, lock, [this] { return has_mail() || cut_off_; }));
  if (cut_off_) return fail(Errc::full, "the subscriber fell too far behind");
  in_hand = only_one ? Mail{take_oldest()} : take_mail();
  return {};
}

void Feed::on_overflow() {
  cut_off_ = true;
  count_connection_error();
  changed_.notify_all();
}

}  // namespace detail

namespace http {

Subscription::Subscription(std::unique_ptr<detail::Feed> feed) noexcept : feed_(std::move(feed)) {}
Subscription::Subscription(Subscription&& other) noexcept = default;
Subscription& Subscription::operator=(Subscription&& other) noexcept = default;
Subscription::~Subscription() = default;

Result<Event> Subscription::recv(const Context& ctx) {
  DUNLIN_TRY(feed_->collect(ctx, true));
  feed_->position.clear();
  Event event = feed_->in_hand.front()->event;
  feed_->in_hand.pop_front();
  return event;
}

bool Subscription::has_gap() const noexcept {
  return feed_->has_gap;
}

}  // namespace http
}  // namespace dunlin
