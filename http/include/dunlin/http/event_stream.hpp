/// @file
/// Server-sent events, which a browser reads with `EventSource`.
#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/http/request.hpp>
#include <dunlin/http/response.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace dunlin::http::detail {
class EventStream;
}

namespace dunlin::http {

class Subscription;

/// One server-sent event. Every field must be valid UTF-8.
struct Event {
  /// The event's content, which may have many lines. The client sees each line break as an LF.
  std::string data = {};
  /// The event's type, without line breaks or NULs. If it is empty, the client takes the type to be `message`.
  std::string type = {};
  /// The event's id, without line breaks or NULs. A client that reconnects sends the last id that it saw: see
  /// `last_event_id`.
  std::string id = {};

  /// Compares every field.
  friend bool operator==(const Event&, const Event&) = default;
};

/// Sends events to one client: see `event_stream`. Any goroutine may use it until the stream's function returns.
class EventWriter {
 public:
  /// Sends `event` at once. It waits and fails as `BodyWriter::write` does. An event that breaks the rules of Event
  /// also fails, but the stream stays usable.
  [[nodiscard]] Result<> send(const Context& ctx, const Event& event);

  /// Waits for the events of `subscription` and sends each one, until `ctx` is cancelled or a write fails. It then
  /// returns that error.
  ///
  /// Fails with `Errc::canceled` if the hub has cut the client off for falling behind. If `Subscription::has_gap` is
  /// true, it first sends an event of the type `gap`.
  [[nodiscard]] Result<> relay(const Context& ctx, Subscription& subscription);

 private:
  friend class detail::EventStream;
  explicit EventWriter(BodyWriter& out) noexcept : out_(out) {}

  Result<> write(const Context& ctx, std::string_view text);

  Mutex turn_;
  BodyWriter& out_;                           // turn_
  std::atomic<TimePoint> last_write_{now()};  // written under turn_
};

/// Options for `event_stream`.
struct EventStreamOptions {
  /// After this much silence, the server sends a comment. That keeps proxies from closing the connection, and detects a
  /// client that has vanished. `Duration::max()` turns it off.
  Duration heartbeat = 15s;
  /// If set, tells the client how long to wait before it reconnects.
  std::optional<Duration> retry = {};
};

/// The function that sends the events of an `event_stream`. The stream ends when the function returns.
using EventLoop = std::move_only_function<Result<>(const Context&, EventWriter&)>;

/// Makes a response whose events the function `loop` sends. Panics unless `heartbeat` is above zero.
///
/// ```cpp
/// return http::event_stream([](const Context& ctx, http::EventWriter& out) -> Result<> {
///   for (;;) {
///     DUNLIN_TRY(out.send(ctx, {.data = "tick"}));
///     DUNLIN_TRY(sleep(ctx, 1s));
///   }
/// });
/// ```
///
/// As with `http::stream`, `loop` runs after the handler has returned, so it must own what it captures. Its context is
/// cancelled when the client disconnects, and also as soon as the server begins to shut down.
[[nodiscard]] Response event_stream(const EventStreamOptions& options, EventLoop loop);

/// Makes an event stream with the default options.
[[nodiscard]] inline Response event_stream(EventLoop loop) {
  return event_stream({}, std::move(loop));
}

/// Returns the id of the last event that the client saw before it reconnected, or an empty string for a new client.
[[nodiscard]] inline std::string_view last_event_id(const Request& request) noexcept {
  return request.headers().get("Last-Event-ID").value_or("");
}

}  // namespace dunlin::http
