#include "pubsub/topics.hpp"

#include <dunlin/core/go.hpp>
#include <dunlin/core/random.hpp>

#include <algorithm>
#include <unordered_set>

#include "core/internal/log.hpp"
#include "pubsub/envelope.hpp"

namespace dunlin::http::detail {
namespace {

/// Usually long enough for the scheduler to submit what has been posted, and to run the readers and writers that are
/// ready.
constexpr Duration first_pause = 50us;
constexpr Duration longest_pause_for_subscribers = 50ms;
constexpr Duration bus_timeout = 5s;

constinit std::atomic<std::uint64_t> next_serial{0};

}  // namespace

Topics::Topics(http::HubOptions hub_options)
    : options(std::move(hub_options)), origin_(random_seed()), before_history_(next_mark()) {}

Topics::~Topics() {
  if (!listens_as.empty()) stop_listening_to_workers(listens_as);
}

Result<> Topics::publish(const Context& ctx, std::string_view topic, http::Event event, bool is_binary) {
  if (!bus.publish && (!has_counterparts || !can_reach_workers())) {
    DUNLIN_TRY(ctx.check());
    if (!options.this_process_only) note_publication();
    deliver(topic, std::move(event), is_binary, next_mark());
    return {};
  }
  const std::string message = Envelope{topic, std::move(event), is_binary, next_mark()}.pack();
  return has_counterparts ? broadcast_to_workers(ctx, listens_as, message, Broadcasting::news)
                          : bus.publish(ctx.with_timeout(bus_timeout), message);
}

void Topics::on_message(std::string_view message) {
  std::optional<Envelope> envelope = Envelope::unpack(message);
  if (envelope) return deliver(envelope->topic, std::move(envelope->event), envelope->is_binary, envelope->mark);
  if (static LogLimit limit; limit.allow(1min)) log("a hub has ignored a message on its bus, which no hub sent");
}

// The history is forgotten, so that a client that resumes from before the gap is told of it too.
void Topics::on_gap() {
  if (options.this_process_only && !bus.publish) return;
  const bool has_own_text = !options.gap_message.empty();
  const auto notice = std::make_shared<Posting>(gap_event(), /*is_binary=*/false, /*may_be_dropped=*/false);
  if (has_own_text) notice->event.data = options.gap_message;
  notice->is_gap = true;

  const std::scoped_lock lock(mutex);
  notice->serial = next_serial.fetch_add(1, std::memory_order_relaxed);
  history.clear();
  before_history_ = next_mark();
  std::unordered_set<Subscriber*> told;
  BackgroundWriter::Crowd writers;
  for (const auto& [name, topic] : by_name) {
    for (const Membership* member = topic.members.front(); member != nullptr; member = topic.members.after(*member)) {
      Subscriber& subscriber = *member->subscriber;
      if (!told.insert(&subscriber).second || (!has_own_text && subscriber.close_for_gap())) continue;
      subscriber.offer(notice, options.max_queued, writers);
    }
  }
  BackgroundWriter::start_writers(std::move(writers));
}

// A worker that replaces another has missed events, so no position from before the fork may count there.
void Topics::on_fork() {
  origin_ = random_seed();
  const std::scoped_lock lock(mutex);
  before_history_ = next_mark();
  for (const Kept& kept : history) kept.posting->mark = next_mark();
}

Mark Topics::position() const noexcept {
  return history.empty() ? before_history_ : history.back().posting->mark;
}

std::optional<std::size_t> Topics::count_since(const std::vector<std::string>& topics, std::string_view id) const {
  const std::optional<Mark> mark = Mark::parse(id);
  if (mark == before_history_) return history.size();
  const auto found = std::find_if(history.rbegin(), history.rend(), [&](const Kept& kept) {
    if (mark) return kept.posting->mark == mark;
    return kept.posting->event.id == id && std::ranges::find(topics, kept.topic) != topics.end();
  });
  if (found == history.rend()) return std::nullopt;
  return found - history.rbegin();
}

// A publisher that never parks would fill the queue of a subscriber whose writer has only not had its turn. So such a
// queue takes more than its limit, and the publisher waits until it is emptied or its peer stops the writer. It polls,
// since to announce the second would cost every write; the pauses grow, since each look may visit a million queues.
void Topics::deliver(std::string_view topic, http::Event event, bool is_binary, Mark mark) {
  const bool may_be_dropped = options.slow_reader == SlowReader::drop_oldest;
  const auto posting = std::make_shared<Posting>(std::move(event), is_binary, may_be_dropped, mark);
  const Backlog backlog = offer(topic, posting);
  if (backlog == Backlog::nothing_new) return;
  for (Duration pause = first_pause;; pause = std::min(pause + pause / 4, longest_pause_for_subscribers)) {
    sleep(pause);
    if (backlog == Backlog::past_half || !is_held_up(topic, *posting)) return;
  }
}

void Topics::remember(std::string_view topic, const std::shared_ptr<Posting>& posting) {
  if (options.history == 0) {
    before_history_ = posting->mark;
    return;
  }
  if (posting->event.id.empty()) posting->event.id = posting->mark.to_string();
  if (history.size() == options.history) {
    before_history_ = history.front().posting->mark;
    history.pop_front();
  }
  history.push_back({std::string(topic), posting});
}

/// Returns the worst backlog.
Backlog Topics::offer(std::string_view topic, const std::shared_ptr<Posting>& posting) {
  const std::shared_ptr<const Posting> shared = posting;
  const std::scoped_lock lock(mutex);
  posting->serial = next_serial.fetch_add(1, std::memory_order_relaxed);
  if (!posting->is_binary) remember(topic, posting);
  const auto found = by_name.find(topic);
  if (found == by_name.end()) return Backlog::nothing_new;

  Backlog worst = Backlog::nothing_new;
  BackgroundWriter::Crowd writers;
  writers.reserve(found->second.size);
  const List<Membership>& members = found->second.members;
  for (const Membership* member = members.front(); member != nullptr; member = members.after(*member)) {
    worst = std::max(worst, member->subscriber->offer(shared, options.max_queued, writers));
  }
  // Under the lock, which keeps the members from ending, and so their runtimes.
  BackgroundWriter::start_writers(std::move(writers));
  return worst;
}

bool Topics::is_held_up(std::string_view topic, const Posting& posting) {
  const std::scoped_lock lock(mutex);
  const auto found = by_name.find(topic);
  if (found == by_name.end()) return false;
  const List<Membership>& members = found->second.members;
  for (const Membership* member = members.front(); member != nullptr; member = members.after(*member)) {
    if (member->subscriber->holds_up(posting, options.max_queued)) return true;
  }
  return false;
}

}  // namespace dunlin::http::detail
