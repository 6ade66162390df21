// The hub, with its WebSockets and event streams.
#include "simulation/chaos.hpp"

namespace test {
namespace {

void host_news(const http::Hub& hub) {
  sim::host("news", [hub](const Context& ctx) {
    http::Router app;
    app.get("/events", [hub](http::Request& req) { return hub.event_stream(req, {"news"}); });
    app.get("/socket", [hub](http::Request& req) {
      const auto join = [hub](const Context&, const http::WebSocket& socket) -> Result<> {
        hub.subscribe("news", socket);
        return {};
      };
      return http::hibernating_websocket(req, {.compress = true}, {.on_open = join});
    });
    return http::serve(ctx, ":80", app);
  });
}

DUNLIN_SIMULATION(Hub, AllHearTheSameOrderWhileOthersLeaveOrFallBehind, .seeds = usual_seeds) {
  constexpr std::size_t messages = 30;
  const http::Hub hub({.max_queued = 1 << 20});
  host_news(hub);
  std::vector<http::WebSocket> sockets;
  while (sockets.size() < 4)
    sockets.push_back(must(http::dial_websocket(ctx, "ws://news/socket", {.compress = sim::random(4) == 0})));
  http::Subscription local = hub.subscribe({"news"});
  std::array<std::vector<std::string>, 3> heard;
  together(6, [&](std::size_t number) {
    if (number == 5) return sleep(some_time(20ms)), sim::random(2) == 0 ? sockets[2].abort() : sockets[2].close();
    for (std::size_t i = 0; i < messages; ++i) {
      if (number < 2) heard.at(number).push_back(must(sockets[number].recv(ctx)).data);
      if (number == 2) heard.at(number).push_back(must(local.recv(ctx)).data);
      if (number > 2 && i % 2 == 0) must(hub.publish(ctx, "news", pattern(2 * i + number, one_of({9U, 3000U}))));
      if (sim::random(4) == 0) sleep(some_time(5ms));
    }
  });
  EXPECT_TRUE(heard[0] == heard[2] && heard[1] == heard[2]);
  for (const http::WebSocket& socket : sockets) socket.close();
  sleep(10s);
  EXPECT_EQ(hub.subscribers("news"), 1);
}

DUNLIN_SIMULATION(Hub, ASlowSocketIsCutOffAndNeverSkipsAMessage, .seeds = usual_seeds) {
  const http::Hub hub({.max_queued = 20'000});
  host_news(hub);
  const http::WebSocket socket = must(http::dial_websocket(ctx, "ws://news/socket"));
  together(2, [&](std::size_t number) {
    for (std::size_t i = 0; i < 40; ++i) {
      sleep(some_time(number == 0 ? 1ms : 100ms));
      if (number == 0) {
        const TimePoint start = now();
        must(hub.publish(ctx, "news", pattern(i, 4000)));
        EXPECT_LT(now() - start, 1s);
        continue;
      }
      const Result<http::Message> message = socket.recv(ctx);
      if (!message) return;
      EXPECT_TRUE(message->data == pattern(i, 4000)) << i;
    }
  });
}

/// Reads events until the stream ends. `last` follows their ids, and `next` their numbers.
Result<> follow(const Context& ctx, const http::Client& client, std::string& last, int& next) {
  http::StreamingReply reply =
      DUNLIN_TRY(client.send(ctx, {.url = "http://news/events", .headers = {{"Last-Event-ID", last}}}));
  for (std::string text;;) {
    const std::string_view piece = DUNLIN_TRY(reply.body.read_piece(ctx));
    if (piece.empty()) return {};
    text += piece;
    for (std::size_t end = 0; (end = text.find("\n\n")) != std::string::npos; text.erase(0, end + 2)) {
      const std::string event = text.substr(0, end + 1);
      const auto field = [&](std::string_view name) {
        const std::size_t start = event.find(name) + name.size();
        return event.substr(start, event.find('\n', start) - start);
      };
      if (!event.contains("data: n")) continue;
      EXPECT_EQ(field("data: n"), std::to_string(next++));
      last = field("id: ");
    }
  }
}

DUNLIN_SIMULATION(Hub, AnEventStreamResumesWithNothingLostOrRepeated, .seeds = usual_seeds) {
  constexpr int events = 30;
  const http::Hub hub({.history = events + 1});
  host_news(hub);
  must(hub.publish("news", http::Event{.data = "first", .id = "start"}));
  const http::Client client({.version = one_of({http::Version::http1, http::Version::http2})});
  WaitGroup publisher;
  publisher.go([&] {
    for (int i = 0; i < events; ++i) sleep(some_time(100ms)), must(hub.publish("news", fmt::format("n{}", i)));
  });
  with_faults("test", "news", [&] {
    std::string last = "start";
    const Context patience = ctx.with_timeout(5min);
    int next = 0;
    while (next < events && sleep(patience, 10ms)) std::ignore = follow(ctx.with_timeout(2s), client, last, next);
    EXPECT_EQ(next, events);
  });
}

}  // namespace
}  // namespace test
