#include <dunlin/core/go.hpp>
#include <dunlin/http/hub.hpp>

#include <algorithm>
#include <atomic>

#include "message/random_token.hpp"
#include "message/syntax.hpp"
#include "pubsub/check_event.hpp"
#include "pubsub/feed.hpp"

namespace dunlin::http {
namespace {

using detail::Backlog;
using detail::Posting;
using detail::Topics;

/// Usually long enough for the scheduler to submit what has been posted, and to run the readers and writers that are
/// ready.
constexpr Duration first_pause = 50us;
constexpr Duration longest_pause = 50ms;

/// The id of the latest event, unless that came with its own.
std::string position(Topics& hub) {
  constexpr std::size_t prefix_size = 8;
  if (hub.id_prefix.empty()) hub.id_prefix = detail::random_token().substr(0, prefix_size) + '-';
  return fmt::format("{}{}", hub.id_prefix, hub.published);
}

void remember(Topics& hub, std::string_view topic, const std::shared_ptr<Posting>& posting) {
  ++hub.published;
  if (hub.options.history == 0) return;
  if (posting->event.id.empty()) posting->event.id = position(hub);
  if (hub.history.size() == hub.options.history) hub.history.pop_front();
  hub.history.push_back({std::string(topic), posting});
}

bool is_among(const std::vector<std::string>& topics, const Topics::Kept& kept) {
  return std::ranges::find(topics, kept.topic) != topics.end();
}

/// How many of the history's events have come since `id`, if it reaches back that far.
std::optional<std::size_t> count_since(const Topics& hub, const std::vector<std::string>& topics, std::string_view id) {
  if (!hub.id_prefix.empty() && id.starts_with(hub.id_prefix)) {
    const std::optional<std::uint64_t> seen = detail::parse_decimal(id.substr(hub.id_prefix.size()));
    return seen && hub.published - *seen <= hub.history.size() ? std::optional(hub.published - *seen) : std::nullopt;
  }
  const auto found = std::find_if(hub.history.rbegin(), hub.history.rend(), [&](const Topics::Kept& kept) {
    return kept.posting->event.id == id && is_among(topics, kept);
  });
  if (found == hub.history.rend()) return std::nullopt;
  return found - hub.history.rbegin();
}

/// Returns the worst backlog.
Backlog deliver(Topics& hub, std::string_view name, const std::shared_ptr<Posting>& posting) {
  const std::shared_ptr<const Posting> shared = posting;
  const std::scoped_lock lock(hub.mutex);
  static std::atomic<std::uint64_t> next_serial{0};
  posting->serial = next_serial.fetch_add(1, std::memory_order_relaxed);
  if (!posting->is_binary) remember(hub, name, posting);
  const auto found = hub.by_name.find(name);
  if (found == hub.by_name.end()) return Backlog::nothing_new;

  Backlog worst = Backlog::nothing_new;
  detail::BackgroundWriter::Crowd writers;
  writers.reserve(found->second.size);
  const detail::List<detail::Membership>& members = found->second.members;
  for (const detail::Membership* member = members.front(); member != nullptr; member = members.after(*member)) {
    worst = std::max(worst, member->subscriber->offer(shared, hub.options.max_queued, writers));
  }
  // Under the lock, which keeps the members from ending, and so their runtimes.
  detail::BackgroundWriter::start_writers(std::move(writers));
  return worst;
}

bool is_held_up(Topics& hub, std::string_view name, const Posting& posting) {
  const std::scoped_lock lock(hub.mutex);
  const auto found = hub.by_name.find(name);
  if (found == hub.by_name.end()) return false;
  const detail::List<detail::Membership>& members = found->second.members;
  for (const detail::Membership* member = members.front(); member != nullptr; member = members.after(*member)) {
    if (member->subscriber->holds_up(posting, hub.options.max_queued)) return true;
  }
  return false;
}

// A publisher that never parks would fill the queue of a subscriber whose writer has only not had its turn. So such a
// queue takes more than its limit, and the publisher waits until it is emptied or its peer stops the writer. It polls,
// since to announce the second would cost every write; the pauses grow, since each look may visit a million queues.
void broadcast(Topics& hub, std::string_view topic, Event event, bool is_binary) {
  const bool may_be_dropped = hub.options.slow_reader == SlowReader::drop_oldest;
  const auto posting = std::make_shared<Posting>(std::move(event), is_binary, may_be_dropped);
  const Backlog backlog = deliver(hub, topic, posting);
  if (backlog == Backlog::nothing_new) return;
  for (Duration pause = first_pause;; pause = std::min(pause + pause / 4, longest_pause)) {
    sleep(pause);
    if (backlog == Backlog::past_half || !is_held_up(hub, topic, *posting)) return;
  }
}

}  // namespace

Hub::Hub(const HubOptions& options) : topics_(std::make_shared<Topics>(options)) {}

Result<> Hub::publish(std::string_view topic, Event event) const {
  DUNLIN_TRY(detail::check_event(event));
  broadcast(*topics_, topic, std::move(event), /*is_binary=*/false);
  return {};
}

void Hub::publish_binary(std::string_view topic, std::string bytes) const {
  broadcast(*topics_, topic, {.data = std::move(bytes)}, /*is_binary=*/true);
}

Subscription Hub::subscribe(const std::vector<std::string>& topics, std::string_view last_id) const {
  auto feed = std::make_unique<detail::Feed>();
  const std::scoped_lock lock(topics_->mutex);
  for (const std::string& topic : topics) feed->join(topics_, topic);
  const std::optional<std::size_t> missed = last_id.empty() ? 0 : count_since(*topics_, topics, last_id);
  feed->has_gap = !missed;
  const std::deque<Topics::Kept>& history = topics_->history;
  for (std::size_t i = history.size() - missed.value_or(history.size()); i < history.size(); ++i) {
    if (is_among(topics, history[i])) feed->in_hand.push_back(history[i].posting);
  }
  if (feed->in_hand.empty()) feed->position = position(*topics_);
  feed->tells_position = topics_->options.history != 0;
  return Subscription(std::move(feed));
}

std::size_t Hub::subscribers(std::string_view topic) const {
  const std::scoped_lock lock(topics_->mutex);
  const auto found = topics_->by_name.find(topic);
  return found != topics_->by_name.end() ? found->second.size : 0;
}

}  // namespace dunlin::http
