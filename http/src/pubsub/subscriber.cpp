#include "pubsub/subscriber.hpp"

#include <algorithm>

#include "pubsub/topics.hpp"

namespace dunlin::http::detail {
namespace {

/// For its place in the queue, so that empty messages fill one too.
constexpr std::size_t cost_of_queueing = 64;

std::size_t cost_of(const Posting& posting) noexcept {
  return cost_of_queueing + posting.event.data.size() + posting.event.type.size() + posting.event.id.size();
}

/// Needs the hub's mutex, and a share of the hub.
void remove_member(Membership& membership) {
  Topic& topic = *std::exchange(membership.topic, nullptr);
  topic.members.remove(membership);
  auto& by_name = topic.hub->by_name;
  if (--topic.size == 0) by_name.erase(by_name.find(topic.name));
}

}  // namespace

void Subscriber::join(const std::shared_ptr<Topics>& hub, std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (refuses_) return;
  const auto [place, is_new] = hub->by_name.try_emplace(std::string(name));
  Topic& topic = place->second;
  if (is_new) topic = {.hub = hub, .name = place->first, .members = {}};
  if (first_.topic == &topic || (others_ && others_->contains(topic.number))) return;
  if (first_.topic != nullptr && !others_) others_ = std::make_unique<Memberships>();
  Membership& membership = first_.topic == nullptr ? first_ : (*others_)[topic.number];
  membership.subscriber = this;
  membership.topic = &topic;
  topic.members.push_back(membership);
  ++topic.size;
}

void Subscriber::leave(Topics& hub, std::string_view name) {
  const auto found = hub.by_name.find(name);
  if (found == hub.by_name.end()) return;
  const std::scoped_lock lock(mutex_);
  if (is_leaving_) return;
  if (first_.topic == &found->second) return remove_member(first_);
  if (auto node = others_ ? others_->extract(found->second.number) : Memberships::node_type())
    remove_member(node.mapped());
}

void Subscriber::leave_all() {
  std::unique_lock own(mutex_);
  refuses_ = is_leaving_ = true;
  own.unlock();  // a hub's mutex comes first
  const auto leave = [](Membership& membership) {
    const std::shared_ptr<Topics> hub = membership.topic->hub;
    const std::scoped_lock lock(hub->mutex);
    remove_member(membership);
  };
  if (first_.topic != nullptr) leave(first_);
  if (!others_) return;
  for (auto& [topic, membership] : *others_) leave(membership);
  others_.reset();
}

Backlog Subscriber::offer(const std::shared_ptr<const Posting>& posting, std::size_t max_queued,
                          BackgroundWriter::Crowd& writers) {
  if (posting->is_binary && takes_ == Takes::text) return Backlog::nothing_new;
  const std::scoped_lock lock(mutex_);
  if (refuses_) return Backlog::nothing_new;
  const bool was_empty = !has_mail();
  if (was_empty) queue_ = std::make_unique<Queue>();
  const std::size_t cost = cost_of(*posting);
  const bool is_full = !was_empty && queue_->size + cost > max_queued;
  const bool is_excused = is_full && reader_has_room();
  if (is_full && !is_excused && !make_room(*posting, max_queued)) return Backlog::nothing_new;
  queue_->mail.push_back(posting);
  queue_->size += cost;
  if (was_empty) on_mail(writers);
  if (is_excused) return Backlog::past_limit;
  const bool falls_behind = queue_->size > max_queued / 2 && !std::exchange(queue_->is_behind, true);
  return falls_behind ? Backlog::past_half : Backlog::nothing_new;
}

/// Applies the policy for slow readers. Returns whether `posting` is then to be queued.
bool Subscriber::make_room(const Posting& posting, std::size_t max_queued) {
  Mail& mail = queue_->mail;
  for (auto oldest = mail.begin(); !mail.empty() && queue_->size + cost_of(posting) > max_queued;) {
    oldest = std::find_if(oldest, mail.end(), [](const auto& each) { return each->may_be_dropped; });
    if (oldest == mail.end()) {
      if (posting.may_be_dropped) return false;
      take_mail();
      refuses_ = true;
      on_overflow();
      return false;
    }
    queue_->size -= cost_of(**oldest);
    oldest = mail.erase(oldest);
  }
  return true;
}

bool Subscriber::holds_up(const Posting& posting, std::size_t max_queued) {
  const std::scoped_lock lock(mutex_);
  return !refuses_ && has_mail() && queue_->size > max_queued && queue_->mail.front()->serial <= posting.serial &&
         reader_has_room();
}

bool Subscriber::close_for_gap() {
  const std::scoped_lock lock(mutex_);
  return refuses_ || on_gap();
}

Mail Subscriber::take_mail() noexcept {
  return has_mail() ? std::move(std::exchange(queue_, nullptr)->mail) : Mail();
}

std::shared_ptr<const Posting> Subscriber::take_oldest() noexcept {
  std::shared_ptr<const Posting> oldest = std::move(queue_->mail.front());
  queue_->mail.pop_front();
  queue_->size -= cost_of(*oldest);
  if (queue_->mail.empty()) queue_.reset();
  return oldest;
}

}  // namespace dunlin::http::detail
