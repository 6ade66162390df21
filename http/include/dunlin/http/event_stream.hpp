// Server-sent events: what a browser's EventSource reads.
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

/// All of it is UTF-8.
struct Event {
  /// It may have many lines. The client sees each line break as "\n".
  std::string data = {};
  /// One line. Without it, the client takes the type to be "message".
  std::string type = {};
  /// One line. A client that reconnects sends the last one that it saw: see `last_event_id`.
  std::string id = {};

  friend bool operator==(const Event&, const Event&) = default;
};

/// Any goroutine may use it, until the stream's function returns.
class EventWriter {
 public:
  /// Sends `event` now. It parks and fails as `BodyWriter::write` does. An event that breaks the rules above is an
  /// error, and does the stream no harm.
  [[nodiscard]] Result<> send(const Context& ctx, const Event& event);

  /// Sends what `subscription` brings, until the context ends or a write fails. A client that the hub has cut off for
  /// falling behind gives `Errc::canceled`. If the subscription `has_gap`, an event of the type "gap" goes first.
  [[nodiscard]] Result<> relay(const Context& ctx, Subscription& subscription);

 private:
  friend class detail::EventStream;
  explicit EventWriter(BodyWriter& out) noexcept : out_(out) {}

  Result<> write(const Context& ctx, std::string_view text);

  Mutex turn_;
  BodyWriter& out_;                           // turn_
  std::atomic<TimePoint> last_write_{now()};  // written under turn_
};

struct EventStreamOptions {
  /// After this much silence a comment is sent, which keeps proxies from closing the connection, and finds out a client
  /// that has vanished. `Duration::max()` turns it off.
  Duration heartbeat = 15s;
  /// How long the client is to wait before it reconnects.
  std::optional<Duration> retry = {};
};

using EventLoop = std::move_only_function<Result<>(const Context&, EventWriter&)>;

/// A response whose events `loop` sends. It is a `stream`, but its Context ends as soon as the server begins to drain,
/// as well as when the client hangs up. Panics unless `heartbeat` is above zero.
[[nodiscard]] Response event_stream(const EventStreamOptions& options, EventLoop loop);

[[nodiscard]] inline Response event_stream(EventLoop loop) {
  return event_stream({}, std::move(loop));
}

/// The id of the last event that the client saw before it reconnected. Empty for a new one.
[[nodiscard]] inline std::string_view last_event_id(const Request& request) noexcept {
  return request.headers().get("Last-Event-ID").value_or("");
}

}  // namespace dunlin::http
