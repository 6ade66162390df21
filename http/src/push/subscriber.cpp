#include "push/subscriber.hpp"

#include <algorithm>

namespace dunlin::detail {
namespace {

/// For its place in the queue, so that empty messages fill one too.
constexpr std::size_t cost_of_queueing = 64;

std::size_t cost_of(const Posting& posting) noexcept {
  return cost_of_queueing + posting.event.data.size() + posting.event.type.size() + posting.event.id.size();
}

void remove_member(Topics& hub, Topic& topic, Membership& membership) {
  topic.members.remove(membership);
  if (--topic.size == 0) hub.by_name.erase(hub.by_name.find(topic.name));
}

}  // namespace

void Subscriber::join(const std::shared_ptr<Topics>& hub, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (refuses_) return;
  auto& [key, topic] = *hub->by_name.try_emplace(std::string(name)).first;
  topic.name = key;
  const auto [place, is_new] = memberships_.try_emplace(&topic);
  if (!is_new) return;
  place->second.subscriber = this;
  place->second.hub = hub;
  topic.members.push_back(place->second);
  ++topic.size;
}

void Subscriber::leave(Topics& hub, std::string_view name) {
  const auto found = hub.by_name.find(name);
  if (found == hub.by_name.end()) return;
  const std::scoped_lock lock(mutex_);
  if (auto node = memberships_.extract(&found->second)) remove_member(hub, found->second, node.mapped());
}

void Subscriber::leave_all() {
  std::unique_lock own(mutex_);
  refuses_ = true;
  std::map<Topic*, Membership> left = std::exchange(memberships_, {});
  own.unlock();
  for (auto& [topic, membership] : left) {
    const std::scoped_lock lock(membership.hub->mutex);
    remove_member(*membership.hub, *topic, membership);
  }
}

bool Subscriber::offer(const std::shared_ptr<const Posting>& posting, std::size_t max_queued) {
  const std::scoped_lock lock(mutex_);
  if (refuses_) return false;
  const bool was_empty = mail_.empty();
  const std::size_t cost = cost_of(*posting);
  for (auto oldest = mail_.begin(); !mail_.empty() && mail_size_ + cost > max_queued;) {
    oldest = std::find_if(oldest, mail_.end(), [](const auto& each) { return each->may_be_dropped; });
    if (oldest == mail_.end()) {
      if (posting->may_be_dropped) return false;
      take_mail();
      refuses_ = true;
      on_overflow();
      return false;
    }
    mail_size_ -= cost_of(**oldest);
    oldest = mail_.erase(oldest);
  }
  mail_.push_back(posting);
  mail_size_ += cost;
  if (was_empty) on_mail();
  return mail_size_ > max_queued / 2 && !std::exchange(is_behind_, true);
}

Mail Subscriber::take_mail() noexcept {
  mail_size_ = 0;
  is_behind_ = false;
  return std::exchange(mail_, {});
}

std::shared_ptr<const Posting> Subscriber::take_oldest() noexcept {
  std::shared_ptr<const Posting> oldest = std::move(mail_.front());
  mail_.pop_front();
  mail_size_ -= cost_of(*oldest);
  if (mail_.empty()) is_behind_ = false;
  return oldest;
}

}  // namespace dunlin::detail
