// Server-sent events, and the hub.
#include <thread>

#include "support/log.hpp"
#include "support/websocket.hpp"

namespace test {
namespace {

/// The body of an event stream, an event at a time.
class EventReader {
 public:
  explicit EventReader(const HttpServer& server, std::string_view target = "/", std::string_view headers = "")
      : client(server.connect()), head(must(client.send(request("GET", target, headers)).read_head())) {}

  /// With its last line break, but not the blank line. Empty at the end of the stream.
  Result<std::string> next() {
    while (!text_.contains("\n\n")) {
      const std::string chunk = DUNLIN_TRY(client.read_chunk());
      if (chunk.empty()) return text_;
      text_ += chunk;
    }
    std::string event = text_.substr(0, text_.find("\n\n") + 1);
    text_.erase(0, event.size() + 1);
    return event;
  }

  RawClient client;
  const Reply head;

 private:
  std::string text_;
};

template <class Loop>
HttpServer::Handler events_from(Loop loop, const http::EventStreamOptions& options = {}) {
  return [loop, options](http::Request&) { return http::event_stream(options, loop); };
}

/// Subscribes each WebSocket or event stream to the topic that its path names.
HttpServer::Handler subscribing(const http::Hub& hub) {
  return [hub](http::Request& req) {
    if (!req.headers().contains("Upgrade")) return hub.event_stream(req, {std::string(req.path())}, {.heartbeat = 1h});
    const auto join = [hub, &req](const Context&, const http::WebSocket& socket) -> Result<> {
      hub.subscribe(req.path(), socket);
      return {};
    };
    return http::hibernating_websocket(req, {.limits = {.ping_interval = 1h, .close_timeout = 1h}}, {.on_open = join});
  };
}

HTTP_TEST(EventStream, NoDataCanPassForAFieldOrEndItsEvent) {
  const auto send_all = [](const Context& own, http::EventWriter& out) -> Result<> {
    EXPECT_FAILS(out.send(own, {.type = "a\ndata: forged"}), std::errc::invalid_argument);
    EXPECT_FAILS(out.send(own, {.id = "1\r"}), std::errc::invalid_argument);
    EXPECT_FAILS(out.send(own, {.data = "\xff"}), std::errc::illegal_byte_sequence);
    DUNLIN_TRY(out.send(own, {.data = "a\n\nid: 9\r\n b\rc\n", .type = "tick", .id = "7"}));
    return out.send(own, {});
  };
  const HttpServer server(ctx, events_from(send_all, {.retry = 1500ms}));
  EventReader listener(server);
  EXPECT_EQ(listener.head.header("content-type"), "text/event-stream");
  EXPECT_EQ(listener.head.header("cache-control"), "no-cache");
  EXPECT_EQ(listener.next(), "retry: 1500\n");
  EXPECT_EQ(listener.next(), "id: 7\nevent: tick\ndata: a\ndata: \ndata: id: 9\ndata:  b\ndata: c\ndata: \n");
  EXPECT_EQ(listener.next(), "data: \n");
  EXPECT_EQ(listener.next(), "");
}

HTTP_TEST(EventStream, ASilentOneHasHeartbeatsUntilItsClientHangsUp) {
  const CapturedLog log;
  const Chan<Result<>> ended(1);
  const auto wait = [&](const Context& own, http::EventWriter&) {
    own.wait();
    ended.send(own.check());
    return own.check();
  };
  HttpServer server(ctx, events_from(wait, {.heartbeat = 1ms}));
  EventReader listener(server);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(listener.next(), ":\n");
  listener.client.conn.close();
  EXPECT_FAILS(must(ended.recv(ctx)), Errc::canceled);
  EXPECT_OK(server.stop());
  EXPECT_TRUE(log.empty());
}

HTTP_TEST(EventStream, ADrainEndsItCleanly) {
  const http::Hub hub;
  HttpServer server(ctx, subscribing(hub), {.drain_timeout = 1h});
  EventReader listener(server);
  server.begin_drain();
  EXPECT_EQ(listener.next(), "");
  listener.client.conn.close();
  EXPECT_OK(server.stop());
  EXPECT_EQ(hub.subscribers("/"), 0);
}

HTTP_TEST(EventStream, AClientThatReconnectsMissesNothing) {
  const http::Hub hub({.history = 10});
  const HttpServer server(ctx, subscribing(hub));
  must(hub.publish("/", "before its time"));
  const std::string first = must(EventReader(server).next());  // an id alone, which the browser keeps
  must(hub.publish("/", {.data = "missed", .id = "own"}));
  must(hub.publish("/other", "not for it"));

  EventReader after(server, "/", fmt::format("Last-Event-ID: {}\r\n", first.substr(4, first.find('\n') - 4)));
  must(hub.publish("/", "live"));
  EXPECT_EQ(after.next(), "id: own\ndata: missed\n");
  const std::string live = must(after.next());
  EXPECT_THAT(live, EndsWith("data: live\n"));
  EXPECT_EQ(EventReader(server, "/", "Last-Event-ID: own\r\n").next(), live);
}

GO_TEST(Hub, AnIdThatTheHistoryHasLostIsAGap) {
  const http::Hub hub({.max_queued = 1, .history = 2});
  for (const char* id : {"1", "2", "3"}) must(hub.publish("a", {.id = id}));
  EXPECT_FALSE(hub.subscribe({"a"}).has_gap());
  EXPECT_FALSE(hub.subscribe({"a"}, "2").has_gap());
  http::Subscription late = hub.subscribe({"a"}, "1");
  EXPECT_TRUE(late.has_gap());
  for (const char* id : {"2", "3"}) EXPECT_EQ(must(late.recv(ctx)).id, id);
}

GO_TEST(Hub, FeedsWebSocketsAndEventStreamsByTopic) {
  const http::Hub hub;
  const HttpServer server(ctx, subscribing(hub));
  RawSocket socket(ctx, server, "/news");
  RawSocket other(ctx, server, "/sport");
  EventReader listener(server, "/news");
  EXPECT_EQ(hub.subscribers("/news"), 2);

  EXPECT_FAILS(hub.publish("/news", "\xff"), std::errc::illegal_byte_sequence);
  hub.publish_binary("/news", "\xff");
  blocking([&] { std::jthread([&] { must(hub.publish("/news", {.data = "two\nlines", .type = "flash"})); }); });
  must(hub.publish("/sport", "goal"));
  EXPECT_EQ(socket.next(), std::pair(op::last | op::binary, std::string("\xff")));
  EXPECT_EQ(socket.next_text(), "two\nlines");
  EXPECT_EQ(listener.next(), "event: flash\ndata: two\ndata: lines\n");
  EXPECT_EQ(other.next_text(), "goal");

  socket.conn.close();
  listener.client.conn.close();
  wait_until([&] { return hub.subscribers("/news") == 0; });
}

GO_TEST(Hub, ASocketJoinsOnceMayLeaveAndKeepsItsOwnSendsInOrder) {
  const http::Hub hub;
  const HttpServer server(ctx, ws_echo());
  const http::WebSocket socket = must(http::dial_websocket(ctx, ws_url(server)));
  for (const char* topic : {"a", "a", "b"}) hub.subscribe(topic, socket);
  must(hub.publish("a", "1"));
  must(socket.send(ctx, "2"));
  hub.unsubscribe("a", socket);
  hub.unsubscribe("never", socket);
  must(hub.publish("a", "unheard"));
  must(hub.publish("b", "3"));
  for (const char* text : {"1", "2", "3"}) EXPECT_EQ(must(socket.recv(ctx)).data, text);

  socket.close();
  must(socket.wait(ctx));
  hub.subscribe("b", socket);
  EXPECT_EQ(hub.subscribers("b"), 0);
}

GO_TEST(Hub, ASocketThatIsClosingMayStillLeave) {
  const http::Hub hub;
  const auto join_and_leave = [&](const Context&, const http::WebSocket& socket) -> Result<> {
    hub.subscribe("a", socket);
    socket.close();
    hub.unsubscribe("a", socket);
    EXPECT_EQ(hub.subscribers("a"), 0);
    return {};
  };
  const HttpServer server(ctx, [&](http::Request& req) { return http::websocket(req, join_and_leave); });
  EXPECT_EQ(RawSocket(ctx, server).next_close(), http::CloseStatus::normal);
}

GO_TEST(Hub, OneThatNeverReadsIsCutOffAndDelaysNobody) {
  const http::Hub hub({.max_queued = 256 << 10});
  const HttpServer server(ctx, subscribing(hub), {.write_timeout = 1h});
  RawSocket deaf(ctx, server);
  EventReader deaf_listener(server);
  RawSocket keen(ctx, server);
  const auto text = [](std::size_t number) { return fmt::format("{:16000}", number); };
  const std::size_t count = overflowing_size / 2 / text(0).size();
  for (std::size_t i = 0; i < count; ++i) {
    must(hub.publish("/", text(i)));
    ASSERT_TRUE(keen.next_text() == text(i));
  }
  EXPECT_EQ(stats().connection_errors, 2);

  // What it does get has no gap.
  std::size_t received = 0;
  std::pair<int, std::string> frame;
  while ((frame = deaf.next()).first != (op::last | op::close)) ASSERT_TRUE(frame.second == text(received++));
  EXPECT_LT(received, count);
  EXPECT_THAT(frame.second, StartsWith(big_endian(1008, 2)));
  for (std::size_t i = 0; const Result<std::string> event = deaf_listener.next(); ++i) {
    ASSERT_TRUE(event == fmt::format("data: {}\n", text(i)));
  }
}

GO_TEST(Hub, OrElseItLosesTheOldest) {
  const http::Hub hub({.max_queued = std::size_t{3} * 65, .slow_reader = http::SlowReader::drop_oldest});
  http::Subscription slow = hub.subscribe({"a", "b"});
  for (int i = 0; i < 10; ++i) must(hub.publish(i % 2 == 0 ? "a" : "b", std::to_string(i)));
  for (const char* kept : {"7", "8", "9"}) EXPECT_EQ(must(slow.recv(ctx)).data, kept);
  must(hub.publish("a", std::string(1000, 'x')));
  EXPECT_EQ(must(slow.recv(ctx)).data.size(), 1000);
}

GO_TEST(Hub, EachMessageKeepsItsOwnHubsPolicy) {
  const http::Hub orders({.max_queued = 100'000});
  const http::Hub prices({.max_queued = 100'000, .slow_reader = http::SlowReader::drop_oldest});
  const HttpServer server(ctx, [&](http::Request& req) {
    const auto join = [&](const Context&, const http::WebSocket& socket) -> Result<> {
      for (const http::Hub* hub : {&orders, &prices}) hub->subscribe("", socket);
      return {};
    };
    return http::hibernating_websocket(req, {.on_open = join});
  });
  RawSocket slow(ctx, server);
  constexpr int count = 500;
  for (int i = 0; i < count; ++i) {
    prices.publish_binary("", std::string(40'000, 'p'));
    must(orders.publish("", std::to_string(i)));
  }
  for (int i = 0; i < count;) {
    const auto [first_byte, payload] = slow.next();
    if (first_byte == (op::last | op::binary)) continue;
    ASSERT_EQ(payload, std::to_string(i++));
  }
}

// With more Ps, the kernel could keep the writer's thread waiting for any length of time.
GO_TEST(HubUnit, APublisherThatNeverParksDoesNotMakeItsSubscribersSlow, .procs = 1) {
  const http::Hub hub({.max_queued = 4096});
  const HttpServer server(ctx, subscribing(hub));
  std::deque<RawSocket> sockets;
  while (sockets.size() < 400) sockets.emplace_back(ctx, server);
  for (int i = 0; i < 300; ++i) must(hub.publish("/", std::to_string(i)));
  for (RawSocket& socket : sockets) {
    for (int i = 0; i < 300; ++i) ASSERT_EQ(socket.next_text(), std::to_string(i));
  }
}

GO_TEST(Hub, AllSubscribersSeeOneOrderWhileOthersComeAndGo) {
  constexpr int publishers = 4;
  constexpr int each = scaled(500);
  const http::Hub hub;
  const HttpServer server(ctx, subscribing(hub));
  RawSocket socket(ctx, server);
  http::Subscription subscription = hub.subscribe({"/"});
  WaitGroup running;
  for (int publisher = 0; publisher < publishers; ++publisher) {
    running.go([&, publisher] {
      for (int i = 0; i < each; ++i) {
        must(hub.publish("/", fmt::format("{} {}", publisher, i)));
        if (i % 20 == 0) RawSocket(ctx, server).conn.close();
      }
    });
  }
  for (int i = 0; i < publishers * each; ++i) ASSERT_EQ(socket.next_text(), must(subscription.recv(ctx)).data);
}

}  // namespace
}  // namespace test
