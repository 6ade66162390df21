// What the copies of a Hub share.
//
// A hub that reaches beyond its process delivers nothing directly. It sends each posting to the supervisor or the bus,
// and delivers what comes back. So every copy of the hub sees one order, and a client may resume at any of them.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/http/hub.hpp>

#include <deque>
#include <map>

#include "core/internal/workers.hpp"
#include "pubsub/subscriber.hpp"

namespace dunlin::http::detail {

/// It is erased when its last member leaves, and until then keeps its hub alive.
struct Topic {
  std::shared_ptr<Topics> hub;
  std::string_view name;  // of its key
  List<Membership> members;
  std::size_t size = 0;
  static inline constinit std::atomic<std::uint64_t> count{0};
  std::uint64_t number = ++count;
};

struct Topics final : WorkerListener {
  struct Kept {
    std::string topic;
    std::shared_ptr<Posting> posting;
  };

  explicit Topics(http::HubOptions hub_options);
  Topics(const Topics&) = delete;
  Topics& operator=(const Topics&) = delete;
  ~Topics();

  [[nodiscard]] Result<> publish(const Context& ctx, std::string_view topic, http::Event event, bool is_binary);

  void on_message(std::string_view message) override;
  void on_gap() override;
  void on_fork() override;

  // These need `mutex`.

  /// The mark of the latest event.
  [[nodiscard]] Mark position() const noexcept;
  /// How many of the history's events have come since `id`, if the history reaches back that far.
  [[nodiscard]] std::optional<std::size_t> count_since(const std::vector<std::string>& topics,
                                                       std::string_view id) const;

  const http::HubOptions options;

  // These are set before the hub is used. It has a bus, or else may listen to the workers.
  std::string listens_as;
  bool has_counterparts = false;
  net::Bus bus;
  std::optional<net::Inbox> inbox;  // of the bus

  Mutex mutex;  // for all that follows; taken before a subscriber's
  std::map<std::string, Topic, std::less<>> by_name;
  std::deque<Kept> history;

 private:
  Mark next_mark() noexcept { return {origin_, ++marks_made_}; }
  void deliver(std::string_view topic, http::Event event, bool is_binary, Mark mark);
  void remember(std::string_view topic, const std::shared_ptr<Posting>& posting);
  Backlog offer(std::string_view topic, const std::shared_ptr<Posting>& posting);
  bool is_held_up(std::string_view topic, const Posting& posting);

  std::uint64_t origin_;  // changes only before a worker has a runtime
  std::atomic<std::uint64_t> marks_made_ = 0;
  Mark before_history_;  // mutex; of the last event that is not in the history, or else one that no event has
};

}  // namespace dunlin::http::detail
