#include <dunlin/core/wait_group.hpp>
#include <dunlin/http/event_stream.hpp>
#include <dunlin/net/serve.hpp>

#include <stdexcept>

#include "message/access.hpp"
#include "pubsub/check_event.hpp"
#include "pubsub/feed.hpp"
#include "sse/event_text.hpp"

namespace dunlin {
namespace http::detail {

/// The body of an `event_stream`.
class EventStream {
 public:
  EventStream(const http::EventStreamOptions& options, http::EventLoop loop) noexcept
      : options_(options), loop_(std::move(loop)) {}

  Result<> operator()(const Context& ctx, http::BodyWriter& out) {
    http::EventWriter writer(out);
    if (options_.retry) {
      const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(std::max(*options_.retry, Duration()));
      DUNLIN_TRY(writer.write(ctx, fmt::format("retry: {}\n\n", milliseconds.count())));
    }
    const Context until_drain = draining(ctx);
    const CancelContext beating = until_drain.with_cancel();
    WaitGroup heart;
    const Defer stop([&] { beating.cancel(); });
    if (options_.heartbeat != Duration::max()) heart.go([&] { beat(ctx, beating, writer); });

    Result<> result = loop_(until_drain, writer);
    const bool was_drained = !result && result.error() == Errc::canceled && until_drain.done() && !ctx.done();
    return was_drained ? Result<>() : result;
  }

 private:
  /// A write that was cut short would abort the stream, so `until` ends only the waits between them.
  void beat(const Context& ctx, const Context& until, http::EventWriter& writer) const {
    while (!until.done()) {
      const Duration left = options_.heartbeat - (now() - writer.last_write_.load(std::memory_order_relaxed));
      if (!(left > 0s ? sleep(until, left) : writer.write(ctx, ":\n\n"))) return;
    }
  }

  http::EventStreamOptions options_;
  http::EventLoop loop_;
};

}  // namespace http::detail

namespace http {

Result<> EventWriter::send(const Context& ctx, const Event& event) {
  DUNLIN_TRY(detail::check_event(event));
  return write(ctx, detail::format_event(event));
}

Result<> EventWriter::relay(const Context& ctx, Subscription& subscription) {
  constexpr std::size_t most_joined = std::size_t{16} << 10;
  const auto text_of = [](const auto& posting) -> const std::string& {
    return posting->streamed.of(posting->event, detail::format_event);
  };
  detail::Feed& feed = *subscription.feed_;
  feed.set_outlet(&out_);
  const Defer stop([&] { feed.set_outlet(nullptr); });
  if (feed.has_gap && !std::exchange(feed.has_told_of_gap, true)) {
    DUNLIN_TRY(send(ctx, detail::gap_event()));
  }
  if (feed.tells_position && !feed.position.empty()) DUNLIN_TRY(write(ctx, fmt::format("id: {}\n\n", feed.position)));
  feed.position.clear();
  for (;;) {
    if (const Result<> collected = feed.collect(ctx, false); !collected) {
      return collected.error() == Errc::full ? dunlin::fail(Errc::canceled, collected.error().message()) : collected;
    }
    // What has piled up leaves in few writes. A long event is written from where it is.
    std::string joined;
    auto end = feed.in_hand.begin();
    for (; end != feed.in_hand.end() && joined.size() + text_of(*end).size() <= most_joined; ++end) {
      joined += text_of(*end);
    }
    const std::string_view text = joined.empty() ? std::string_view(text_of(*end++)) : joined;
    DUNLIN_TRY(write(ctx, text));
    feed.in_hand.erase(feed.in_hand.begin(), end);
  }
}

Result<> EventWriter::write(const Context& ctx, std::string_view text) {
  DUNLIN_TRY(turn_.lock(ctx));
  const std::scoped_lock lock(std::adopt_lock, turn_);
  Result<> written = out_.write(ctx, text);
  last_write_.store(now(), std::memory_order_relaxed);
  return written;
}

Response event_stream(const EventStreamOptions& options, EventLoop loop) {
  if (!loop) throw std::invalid_argument("http::event_stream needs a function");
  if (options.heartbeat <= 0s) throw std::invalid_argument("http::event_stream: heartbeat must be above zero");
  // The last is for nginx, which would otherwise hold events back to fill its buffers.
  constexpr std::string_view lines =
      "Content-Type: text/event-stream\r\nCache-Control: no-cache\r\nX-Accel-Buffering: no\r\n";
  return {.headers = detail::HeadersAccess::constant(lines), .stream = detail::EventStream(options, std::move(loop))};
}

Response Hub::event_stream(const Request& request, const std::vector<std::string>& topics,
                           const EventStreamOptions& options) const {
  // Subscribed before the client hears that it is connected.
  const std::string_view last_id = last_event_id(request);
  Subscription subscription = subscribe(topics, last_id);
  // Also without a history, since a client that has no id cannot show that it is reconnecting. But one that has an id
  // of the program's own keeps it.
  subscription.feed_->tells_position |= last_id.empty() || detail::Mark::parse(last_id);
  return http::event_stream(options, [feed = std::move(subscription)](const Context& ctx, EventWriter& out) mutable {
    return out.relay(ctx, feed);
  });
}

}  // namespace http
}  // namespace dunlin
