// Broadcasts, by topic, to WebSockets and event streams.
#pragma once

#include <dunlin/http/event_stream.hpp>
#include <dunlin/http/websocket.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http::detail {
class Feed;
struct Topics;
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// What becomes of a subscriber whose queue is full, and whose reader is not ready for more.
enum class SlowReader : std::uint8_t {
  disconnect,   // a WebSocket is closed with 1008, and an event stream is aborted
  drop_oldest,  // for feeds in which only the latest matters
};

struct HubOptions {
  /// Bytes that may wait for one subscriber, beside those that are being written to it. Each message counts 64 more
  /// than its size, and an empty queue takes one of any size. While the reader is ready for more, each publisher may
  /// add one beyond this, and then parks until the queue is read.
  std::size_t max_queued = std::size_t{1} << 20;
  SlowReader slow_reader = SlowReader::disconnect;
  /// How many of the latest events, of all topics together, are kept for clients that reconnect. If any are, an event
  /// without an id is given one.
  std::size_t history = 0;
};

/// The events of some topics, from the moment that it was made. It is move-only, and the destructor unsubscribes.
/// One goroutine at a time may use it.
class Subscription {
 public:
  Subscription(Subscription&& other) noexcept;
  Subscription& operator=(Subscription&& other) noexcept;
  ~Subscription();

  /// Parks for the next event, or fails with the context's error. `Errc::full` once it has been cut off as too slow.
  [[nodiscard]] Result<Event> recv(const Context& ctx);

  /// Whether it was to resume after an event that the history does not have, so that some may have been missed.
  [[nodiscard]] bool has_gap() const noexcept;

 private:
  friend class EventWriter;
  friend class Hub;
  explicit Subscription(std::unique_ptr<detail::Feed> feed) noexcept;

  std::unique_ptr<detail::Feed> feed_;
};

/// It is a handle: copies share the topics, and any thread may use it. A topic exists while it has subscribers.
/// All subscribers get messages in the same order. A hub reaches only its own process.
class Hub {
 public:
  explicit Hub(const HubOptions& options);
  Hub() : Hub(HubOptions()) {}

  /// Queues one copy of `event` for all subscribers of `topic`. A WebSocket gets its data as a text message.
  /// It never waits for a slow reader, but may park until one that is ready has had its turn. It fails only if the
  /// event breaks the rules of Event.
  [[nodiscard]] Result<> publish(std::string_view topic, Event event) const;
  [[nodiscard]] Result<> publish(std::string_view topic, std::string_view text) const {
    return publish(topic, Event{.data = std::string(text)});
  }
  /// For WebSockets alone: an event stream cannot carry it.
  void publish_binary(std::string_view topic, std::string bytes) const;

  /// Until the connection ends. A second call, or one for a connection that is closing, does nothing.
  void subscribe(std::string_view topic, const WebSocket& socket) const;
  void unsubscribe(std::string_view topic, const WebSocket& socket) const;

  /// With `last_id`, it begins with what the history has after that event; or with all of it, if that one is not there.
  [[nodiscard]] Subscription subscribe(const std::vector<std::string>& topics, std::string_view last_id = {}) const;

  /// The response that relays `topics` as server-sent events, and resumes from the request's `last_event_id`.
  /// A client that reconnects, and may have missed events that the history lacks, first gets one of the type "gap".
  [[nodiscard]] Response event_stream(const Request& request, const std::vector<std::string>& topics,
                                      const EventStreamOptions& options = {}) const;

  [[nodiscard]] std::size_t subscribers(std::string_view topic) const;

 private:
  std::shared_ptr<detail::Topics> topics_;
};

}  // namespace dunlin::http
