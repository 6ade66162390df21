#include <dunlin/core/go.hpp>
#include <dunlin/http/hub.hpp>

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "core/internal/log.hpp"
#include "pubsub/check_event.hpp"
#include "pubsub/feed.hpp"
#include "pubsub/topics.hpp"

namespace dunlin::http {
namespace {

using detail::Topics;

std::shared_ptr<Topics> make_topics(const HubOptions& options) {
  if (!is_utf8(options.gap_message)) throw std::invalid_argument("a hub's gap_message must be UTF-8");
  return std::make_shared<Topics>(options);
}

}  // namespace

Hub::Hub(const HubOptions& options, std::source_location site) : topics_(make_topics(options)) {
  // One that is for this process only must still hear of a fork.
  if (!detail::may_yet_fork() && options.this_process_only) return;
  const bool is_named = !options.name.empty() && !options.this_process_only;
  const std::optional<std::string> name = is_named ? "=" + options.name : detail::name_among_workers(this, site);
  topics_->has_counterparts = name && !options.this_process_only;
  // One with no counterparts still listens, for the gaps of a restart.
  topics_->listens_as = name.value_or(fmt::format("{} in {}", fmt::ptr(topics_.get()), getpid()));
  detail::listen_to_workers(topics_->listens_as, topics_);
  if (static detail::LogLimit limit; !name && detail::can_reach_workers() && limit.allow(1h)) {
    detail::log(
        "the hub at {}:{} was made after the server had started, and so reaches only its own worker; give it a "
        "name, or set this_process_only",
        site.file_name(), site.line());
  }
}

Result<Hub> Hub::join(const Context& ctx, net::Bus bus, const HubOptions& options) {
  const std::shared_ptr<Topics> topics = make_topics(options);
  topics->inbox = DUNLIN_TRY(bus.subscribe(ctx));
  topics->bus = std::move(bus);
  // The channel closes when the hub has gone, and its inbox with it.
  go([weak = std::weak_ptr(topics), notices = Receiver<net::Notice>(*topics->inbox)] {
    for (const net::Notice& notice : notices) {
      if (const std::shared_ptr<Topics> hub = weak.lock())
        notice.is_gap ? hub->on_gap() : hub->on_message(notice.payload);
    }
  });
  return Hub(topics, std::in_place);
}

Result<> Hub::publish(const Context& ctx, std::string_view topic, Event event) const {
  DUNLIN_TRY(detail::check_event(event));
  return topics_->publish(ctx, topic, std::move(event), /*is_binary=*/false);
}

Result<> Hub::publish_binary(const Context& ctx, std::string_view topic, std::string bytes) const {
  return topics_->publish(ctx, topic, {.data = std::move(bytes)}, /*is_binary=*/true);
}

void Hub::publish_binary(std::string_view topic, std::string bytes) const {
  const Result<> published = publish_binary(Context(), topic, std::move(bytes));
  if (!published) detail::log_error("publishing a binary message", published.error());
}

Subscription Hub::subscribe(const std::vector<std::string>& topics, std::string_view last_id) const {
  auto feed = std::make_unique<detail::Feed>();
  const std::scoped_lock lock(topics_->mutex);
  for (const std::string& topic : topics) feed->join(topics_, topic);
  const std::optional<std::size_t> missed = last_id.empty() ? 0 : topics_->count_since(topics, last_id);
  feed->has_gap = !missed;
  const std::deque<Topics::Kept>& history = topics_->history;
  for (std::size_t i = history.size() - missed.value_or(history.size()); i < history.size(); ++i) {
    if (std::ranges::find(topics, history[i].topic) != topics.end()) feed->in_hand.push_back(history[i].posting);
  }
  if (feed->in_hand.empty()) feed->position = topics_->position().to_string();
  feed->tells_position = topics_->options.history != 0;
  return Subscription(std::move(feed));
}

std::size_t Hub::subscribers(std::string_view topic) const {
  const std::scoped_lock lock(topics_->mutex);
  const auto found = topics_->by_name.find(topic);
  return found != topics_->by_name.end() ? found->second.size : 0;
}

}  // namespace dunlin::http
