#include <thread>

#include "support/push.hpp"

namespace test {
namespace {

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
  EXPECT_THAT(must(listener.next()), StartsWith("id: "));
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
  must(deaf_listener.next());  // its id
  RawSocket keen(ctx, server);
  const auto text = [](std::size_t number) { return std::to_string(number).append(16'000, ' '); };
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

GO_TEST(Hub, APublisherThatNeverParksDoesNotMakeItsSubscribersSlow) {
  const http::Hub hub({.max_queued = 4096});
  const HttpServer server(ctx, subscribing(hub));
  std::deque<RawSocket> sockets;
  while (sockets.size() < scaled(400) + 64) sockets.emplace_back(ctx, server);  // too many to be started at once
  for (int i = 0; i < 300; ++i) must(hub.publish("/", std::to_string(i)));
  for (RawSocket& socket : sockets) {
    for (int i = 0; i < 300; ++i) ASSERT_EQ(socket.next_text(), std::to_string(i));
  }
}

// Nobody reads until the end, but all of it fits in the sockets, and in HTTP/2's first window.
HTTP_TEST(Hub, AReaderWithRoomMissesNothingHoweverShortItsQueue) {
  constexpr int publishers = 8;
  constexpr int each = 10;
  for (const auto policy : {http::SlowReader::disconnect, http::SlowReader::drop_oldest}) {
    const http::Hub hub({.max_queued = 1, .slow_reader = policy, .history = 1});
    const HttpServer server(ctx, subscribing(hub));
    std::optional<RawSocket> socket;
    if (!speaks_http2) socket.emplace(ctx, server);
    EventReader listener(server);
    must(listener.next());  // its position, which shows that the relay has begun
    WaitGroup running;
    const auto publish = [&] {
      for (int i = 0; i < each; ++i) must(hub.publish("/", "news"));
    };
    for (int i = 1; i < publishers; ++i) running.go(publish);
    blocking([&] { std::jthread{publish}; });
    running.wait();
    must(hub.publish("/", "last"));
    for (int i = 0; i <= publishers * each; ++i) {
      const std::string text = i < publishers * each ? "news" : "last";
      ASSERT_THAT(must(listener.next()), EndsWith(fmt::format("data: {}\n", text)));
      ASSERT_EQ(socket ? socket->next_text() : text, text);
    }
  }
}

GO_TEST(HubUnit, ALongMessageRightBehindAShortOneCutsNobodyOff, .procs = 1) {
  const http::Hub hub({.max_queued = 1000});
  http::Subscription subscription = hub.subscribe({"a"});
  WaitGroup running;
  running.go([&] {
    for (const std::size_t size : {1UZ, 2000UZ}) EXPECT_EQ(must(subscription.recv(ctx)).data.size(), size);
  });
  wait_until_others_park();
  for (const std::size_t size : {1UZ, 2000UZ}) must(hub.publish("a", std::string(size, 'x')));
}

HTTP_TEST(Hub, APublisherDoesNotWaitForAnEventStreamThatIsNotRead) {
  const http::Hub hub({.max_queued = 1, .history = 1});
  const HttpServer server(ctx, subscribing(hub), {.write_timeout = 1h});
  EventReader deaf(server);
  must(deaf.next());
  while (stats().connection_errors == 0) must(hub.publish("/", std::string(16'000, 'x')));
  EXPECT_EQ(stats().connection_errors, 1);
}

GO_TEST(Hub, NorForASocketWhoseDrainHasRunOut) {
  const http::Hub hub({.max_queued = 1});
  // It runs in the socket's reader, which therefore cannot close it meanwhile.
  const auto publish_late = [&](const Context& own, const http::WebSocket& socket, const http::Message&) -> Result<> {
    hub.subscribe("a", socket);
    own.wait();
    for (int i = 0; i < 3; ++i) EXPECT_OK(hub.publish("a", "unheard"));
    return {};
  };
  const auto accept = [&](http::Request& req) {
    return http::hibernating_websocket(req, {.on_message = publish_late});
  };
  HttpServer server(ctx, accept, {.drain_timeout = 1ms});
  RawSocket socket(ctx, server);
  socket.send(ws_text("go"));
  wait_until([&] { return hub.subscribers("a") == 1; });
  EXPECT_FAILS(server.stop(), Errc::deadline_exceeded);
  wait_until([&] { return hub.subscribers("a") == 0; });
}

TEST(HubUnit, NorForReadersThatTheirRuntimeHasAbandoned) {
  const auto publish_afterwards = [] {
    const http::Hub hub({.max_queued = 1});
    run({.exit_grace = 1ms}, [&] {
      go([&] {
        const HttpServer server(Context(), subscribing(hub));
        const RawSocket socket(Context(), server);
        std::ignore = hub.subscribe({"/"}).recv(Context());
      });
      wait_until([&] { return hub.subscribers("/") == 2; });
      wait_until_others_park();
    });
    for (int i = 0; i < 2; ++i) must(hub.publish("/", "unheard"));
    _exit(0);
  };
  EXPECT_EXIT(publish_afterwards(), testing::ExitedWithCode(0), "abandoning");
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

HTTP_TEST(Hub, AnEventStreamThatReconnectsIsToldOfAGap) {
  for (const std::size_t history : {0U, 1U}) {
    const http::Hub hub({.history = history});
    const HttpServer server(ctx, subscribing(hub));
    const std::string position = must(EventReader(server).next());
    ASSERT_THAT(position, StartsWith("id: "));
    const std::string resume = fmt::format("Last-Event-ID: {}\r\n", position.substr(4, position.size() - 5));
    EXPECT_EQ(must(EventReader(server, "/", resume).next()), position);

    for (const char* text : {"one", "two"}) must(hub.publish("/", text));
    EventReader late(server, "/", resume);
    EXPECT_THAT(must(late.next()), StartsWith("event: gap\ndata: "));
    EXPECT_THAT(must(late.next()), HasSubstr(history == 0 ? "id: " : "data: two"));
  }
}

}  // namespace
}  // namespace test
