/// @file
/// `Hub`: broadcasting messages by topic to WebSockets and event streams.
#pragma once

#include <dunlin/http/event_stream.hpp>
#include <dunlin/http/websocket.hpp>
#include <dunlin/net/inbox.hpp>

#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::http::detail {
class Feed;
struct Topics;
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// What a Hub does when a subscriber's queue is full and the subscriber is not keeping up.
enum class SlowReader : std::uint8_t {
  disconnect,   ///< Closes a WebSocket with code 1008, or aborts an event stream.
  drop_oldest,  ///< Drops the oldest queued messages. Use it for feeds in which only the latest message matters.
};

/// Options for a Hub.
struct HubOptions {
  /// The most bytes that wait for one subscriber, apart from the bytes that are being written to it.
  ///
  /// Each message counts as its size plus 64 bytes, and an empty queue accepts a message of any size. If the subscriber
  /// is keeping up, each publisher may add one message beyond the limit, and then waits until the queue is read.
  std::size_t max_queued = std::size_t{1} << 20;
  /// What happens to a subscriber that falls more than `max_queued` behind.
  SlowReader slow_reader = SlowReader::disconnect;
  /// How many of the latest events, of all topics together, the hub keeps for clients that reconnect. If this is above
  /// zero, the hub gives an id to each event that has none.
  std::size_t history = 0;
  /// With `Options::processes`, identifies the hub among the workers. No other hub of the process may have this name.
  ///
  /// Without a name, hubs are matched by the calls that make them. So name a hub that you make in a loop, or after the
  /// server has started. A hub that is static, or is made before `run`, needs no name.
  std::string name = {};
  /// With `Options::processes`, keeps the hub's messages from the other workers.
  bool this_process_only = false;
  /// If set, WebSockets get this text when messages from other processes may have been lost. Otherwise the hub closes
  /// them with code 1013, since a client could not tell a notice from a message.
  std::string gap_message = {};
};

/// Receives the events of some topics, from the moment of `Hub::subscribe`. It is move-only, and its destructor
/// unsubscribes. Only one goroutine may use it at a time.
class Subscription {
 public:
  Subscription(Subscription&& other) noexcept;
  Subscription& operator=(Subscription&& other) noexcept;
  ~Subscription();

  /// Waits for the next event, and returns it. Fails with the context's error if `ctx` is cancelled, or with
  /// `Errc::full` once the hub has cut this subscriber off for being too slow.
  ///
  /// If messages from other processes may have been lost, it returns an event of the type `gap` in their place.
  [[nodiscard]] Result<Event> recv(const Context& ctx);

  /// Returns true if you asked to resume after an event that is not in the hub's history, so events may have been
  /// missed. It is also true once `recv` has returned a gap.
  [[nodiscard]] bool has_gap() const noexcept;

 private:
  friend class EventWriter;
  friend class Hub;
  explicit Subscription(std::unique_ptr<detail::Feed> feed) noexcept;

  std::unique_ptr<detail::Feed> feed_;
};

/// Broadcasts messages to the WebSockets, event streams and subscriptions that have subscribed to a topic.
///
/// ```cpp
/// const http::Hub hub;
/// app.get("/news", [hub](http::Request& req) { return hub.event_stream(req, {"news"}); });
/// DUNLIN_TRY(hub.publish("news", "It is raining."));
/// ```
///
/// A Hub is a handle: its copies share the topics, and any thread may use it. A topic exists while it has subscribers.
/// All subscribers get messages in the same order.
///
/// With `Options::processes`, a hub reaches the subscribers of every worker. To reach other machines, use `join`.
class Hub {
 public:
  /// Makes a hub with `options` and no topics.
  explicit Hub(const HubOptions& options, std::source_location site = std::source_location::current());

  /// Makes a hub with the default options, which keeps no history.
  Hub(std::source_location site = std::source_location::current()) : Hub(HubOptions(), site) {}

  /// Makes a hub that shares its messages with every other hub on `bus`, and waits until it has subscribed.
  ///
  /// ```cpp
  /// const http::Hub hub = DUNLIN_TRY(http::Hub::join(ctx, redis.bus("chat")));
  /// ```
  ///
  /// Only a goroutine may publish to such a hub. Destroy its last copy before the runtime ends.
  [[nodiscard]] static Result<Hub> join(const Context& ctx, net::Bus bus, const HubOptions& options = {});

  /// Queues `event` for every subscriber of `topic`, and they share one copy. A WebSocket gets the event's data as a
  /// text message. Fails if the event breaks the rules of Event, or with the context's error if `ctx` is cancelled.
  ///
  /// It never waits for a slow subscriber. It may wait briefly for a subscriber that is keeping up to have its turn,
  /// and for the parent of several workers. On a bus, it waits for up to five seconds until the server has the message,
  /// and fails as the server's client does.
  [[nodiscard]] Result<> publish(const Context& ctx, std::string_view topic, Event event) const;

  /// Publishes `event` with no context.
  [[nodiscard]] Result<> publish(std::string_view topic, Event event) const {
    return publish(Context(), topic, std::move(event));
  }

  /// Publishes an event whose data is `text`. Fails if `text` is not UTF-8.
  [[nodiscard]] Result<> publish(const Context& ctx, std::string_view topic, std::string_view text) const {
    return publish(ctx, topic, Event{.data = std::string(text)});
  }

  /// Publishes `text` with no context.
  [[nodiscard]] Result<> publish(std::string_view topic, std::string_view text) const {
    return publish(Context(), topic, text);
  }

  /// Publishes a binary message, and waits and fails as `publish` does. Only WebSockets get it, because an event stream
  /// cannot carry binary data.
  [[nodiscard]] Result<> publish_binary(const Context& ctx, std::string_view topic, std::string bytes) const;

  /// Publishes a binary message with no context. A failure to reach the bus is logged.
  void publish_binary(std::string_view topic, std::string bytes) const;

  /// Sends the messages of `topic` to `socket` until its connection ends. It does nothing if the socket is already
  /// subscribed, or is closing.
  void subscribe(std::string_view topic, const WebSocket& socket) const;

  /// Stops sending the messages of `topic` to `socket`. You need not call this when a connection ends.
  void unsubscribe(std::string_view topic, const WebSocket& socket) const;

  /// Returns a Subscription to `topics`. With a `last_id`, the subscription begins with the history's events after that
  /// one. If that event is not in the history, it begins with all of the history's events for those topics.
  [[nodiscard]] Subscription subscribe(const std::vector<std::string>& topics, std::string_view last_id = {}) const;

  /// Makes a response that sends the events of `topics` as server-sent events, resuming from the request's
  /// `last_event_id`.
  ///
  /// If a client reconnects and may have missed events that are not in the history, it first gets an event of the type
  /// `gap`. Panics unless `heartbeat` is above zero.
  [[nodiscard]] Response event_stream(const Request& request, const std::vector<std::string>& topics,
                                      const EventStreamOptions& options = {}) const;

  /// Returns how many subscribers `topic` has now, in this process.
  [[nodiscard]] std::size_t subscribers(std::string_view topic) const;

 private:
  Hub(std::shared_ptr<detail::Topics> topics, std::in_place_t /*tag*/) noexcept : topics_(std::move(topics)) {}

  std::shared_ptr<detail::Topics> topics_;
};

}  // namespace dunlin::http
