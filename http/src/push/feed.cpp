#include "push/feed.hpp"

#include <dunlin/detail/recover.hpp>

namespace dunlin {
namespace detail {

Result<Mail> Feed::receive(const Context& ctx, bool only_one) {
  DUNLIN_TRY(ctx.check());
  std::unique_lock lock(mutex_);
  Mail mail;
  if (!replay.empty()) {
    mail.splice(mail.end(), replay, replay.begin(), only_one ? std::next(replay.begin()) : replay.end());
    return mail;
  }
  DUNLIN_TRY(changed_.wait(ctx, lock, [this] { return has_mail() || cut_off_; }));
  if (cut_off_) return fail(Errc::full, "the subscriber fell too far behind");
  return only_one ? Mail{take_oldest()} : take_mail();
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

Result<Event> Subscription::receive(const Context& ctx) {
  const detail::Mail mail = DUNLIN_TRY(feed_->receive(ctx, true));
  return mail.front()->event;
}

bool Subscription::has_gap() const noexcept {
  return feed_->has_gap;
}

}  // namespace http
}  // namespace dunlin
