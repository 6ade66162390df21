// Inboxes, and hubs and limits that are shared through a server.
#include "stores/support.hpp"
#include "support/push.hpp"

namespace test::messages {

using net::Notice;

GO_TEST(PostgresListen, DeliversInOrderAndTellsOfAGap) {
  const postgres::Database db = fresh_database(ctx, {.reconnect_timeout = 1min});
  const std::string odd = "News\"; DROP";
  const net::Inbox inbox = must(db.listen(ctx, {odd, "other"}));
  must(db.exec(ctx, "SELECT pg_notify($1, n::text) FROM generate_series(1, 2000) n", odd));
  for (int n = 1; n <= 2000; ++n) ASSERT_EQ(must(inbox.recv(ctx)), (Notice{odd, std::to_string(n)}));
  order_server("kill");
  order_server("start");
  EXPECT_TRUE(must(inbox.recv(ctx)).is_gap);
  must(db.exec(ctx, "NOTIFY other"));
  EXPECT_EQ(must(inbox.recv(ctx)), Notice{"other"});
  inbox.close();
  EXPECT_FAILS(inbox.recv(ctx), Errc::closed);
  EXPECT_THAT(message_of(db.listen(ctx, {std::string(64, 'x')})), HasSubstr("63 bytes"));
}

GO_TEST(RedisSubscribe, DeliversInOrderAndTellsOfAGap) {
  const redis::Client client = fresh_redis(ctx, {.reconnect_timeout = 1min});
  const net::Inbox inbox = must(client.subscribe(ctx, {"a", "message"}));
  const net::Inbox matching = must(client.psubscribe(ctx, {"m*"}));
  for (int n = 0; n < 2000; ++n) must(client.publish(ctx, "a", std::to_string(n)));
  for (int n = 0; n < 2000; ++n) ASSERT_EQ(must(inbox.recv(ctx)), (Notice{"a", std::to_string(n)}));
  order_server("kill");
  order_server("start");
  EXPECT_TRUE(must(inbox.recv(ctx)).is_gap);
  EXPECT_TRUE(must(matching.recv(ctx)).is_gap);
  EXPECT_EQ(must(client.publish(ctx, "message", "\r\n")), 2);
  EXPECT_EQ(must(inbox.recv(ctx)), (Notice{"message", "\r\n"}));
  EXPECT_EQ(must(matching.recv(ctx)), (Notice{"message", "\r\n"}));
}

GO_TEST(RedisSubscribe, NoticesASilentServer) {
  fresh_redis(ctx);
  Relay relay(ctx, redis_port);
  const net::Inbox inbox = must(must(redis::open(relay.address(), {.reply_timeout = 500ms})).subscribe(ctx, {"a"}));
  relay.silence();
  EXPECT_TRUE(must(inbox.recv(ctx)).is_gap);
}

void expect_one_hub(const Context& ctx, const net::Bus& first_bus, const net::Bus& second_bus) {
  const std::array hubs = {must(http::Hub::join(ctx, first_bus, {.history = 500})),
                           must(http::Hub::join(ctx, second_bus, {.history = 500, .gap_message = "oops"}))};
  std::array feeds = {hubs[0].subscribe({"/news", "/more"}), hubs[1].subscribe({"/news"})};
  must(first_bus.publish(ctx, "not from a hub"));
  in_parallel(4, [&](int worker) {
    for (int n = 0; n < 25; ++n) {
      const std::string data = fmt::format("{} {} é\n{}", worker, n, std::string(n == 7 ? 50'000 : 0, '\0'));
      must(hubs.at(static_cast<std::size_t>(worker % 2)).publish(ctx, "/news", {.data = data, .type = "note"}));
    }
  });
  std::vector<http::Event> seen;
  std::array<int, 4> next{};
  for (int n = 0; n < 100; ++n) {
    seen.push_back(must(feeds[0].recv(ctx)));
    ASSERT_EQ(must(feeds[1].recv(ctx)), seen.back());
    EXPECT_EQ(std::stoi(seen.back().data.substr(2)), next.at(std::stoul(seen.back().data))++);
  }
  for (const http::Hub& hub : hubs) {
    http::Subscription resumed = hub.subscribe({"/news"}, seen[97].id);
    EXPECT_FALSE(resumed.has_gap());
    EXPECT_EQ(must(resumed.recv(ctx)), seen[98]);
  }

  const HttpServer first(ctx, subscribing(hubs[0]));
  const HttpServer second(ctx, subscribing(hubs[1]));
  const auto watch = [&](const HttpServer& server) {
    return must(http::dial_websocket(ctx, fmt::format("ws://{}/news", server.address().to_string())));
  };
  const std::array sockets = {watch(first), watch(second)};
  wait_until([&] { return hubs[0].subscribers("/news") == 2 && hubs[1].subscribers("/news") == 2; });
  EventReader events(first, "/news");
  EXPECT_THAT(must(events.next()), StartsWith("id: " + seen.back().id));
  must(hubs[0].publish_binary(ctx, "/news", "\xff"));
  for (const http::WebSocket& socket : sockets) EXPECT_EQ(must(socket.recv(ctx)).data, "\xff");

  order_server("kill");
  EXPECT_FALSE(hubs[0].publish(ctx.with_timeout(50ms), "/news", "lost"));
  order_server("start");
  for (http::Subscription& feed : feeds) EXPECT_EQ(must(feed.recv(ctx)).type, "gap");
  EXPECT_TRUE(feeds[0].has_gap());
  EXPECT_THAT(must(events.next()), StartsWith("event: gap"));
  EXPECT_FALSE(sockets[0].recv(ctx));
  EXPECT_EQ(sockets[0].close_status()->code, http::CloseStatus::try_again_later);
  EXPECT_EQ(must(sockets[1].recv(ctx)).data, "oops");
  EXPECT_TRUE(hubs[0].subscribe({"/news"}, seen.back().id).has_gap());
  must(hubs[1].publish("/news", "again"));
  EXPECT_EQ(must(feeds[0].recv(ctx)).data, "again");
  sockets[1].close();
}

GO_TEST(PostgresHub, HubsOnOneBusActAsOne) {
  expect_one_hub(ctx, fresh_database(ctx).bus("hub"), must(postgres::open(conninfo())).bus("hub"));
}

GO_TEST(RedisHub, HubsOnOneBusActAsOne) {
  expect_one_hub(ctx, fresh_redis(ctx).bus("hub"), must(redis::open(redis_url())).bus("hub"));
}

GO_TEST(RedisHub, PublishingToAReplicaIsAnError) {
  const redis::Client client = fresh_redis(ctx);
  const http::Hub hub = must(http::Hub::join(ctx, client.bus("hub")));
  must(client.command(ctx, "REPLICAOF", server_host(), redis_port + 2));
  EXPECT_THAT(message_of(hub.publish("news", "unheard")), HasSubstr("READONLY"));
  must(client.command(ctx, "REPLICAOF", "NO", "ONE"));
  EXPECT_OK(hub.publish("news", "heard"));
}

GO_TEST(RedisBuckets, AreSharedAndRefill) {
  const redis::Client client = fresh_redis(ctx);
  const std::array buckets = {client.buckets("api"), must(redis::open(redis_url())).buckets("api")};
  std::atomic<int> taken = 0;
  in_parallel(100, [&](int n) { taken += must(buckets.at(n % 2 != 0 ? 1 : 0)(ctx, "ann", 0.001, 30)) == 0s ? 1 : 0; });
  EXPECT_EQ(taken, 30);
  EXPECT_GT(must(buckets[0](ctx, "ann", 0.001, 30)), 800s);
  EXPECT_EQ(must(client.buckets("other")(ctx, "ann", 0.001, 30)), 0s);
  for (const std::string& key : must(client.command<std::vector<std::string>>(ctx, "KEYS", "*"))) {
    EXPECT_LT(must(client.ttl(ctx, key)), 9h);
  }
  for (int n = 0; n < 3; ++n) wait_until([&] { return must(buckets[0](ctx, "bob", 100, 1)) == 0s; });
}

GO_TEST(RedisBuckets, RateLimitUsesThemAndKeepsALimitWithoutThem) {
  const redis::Client client = fresh_redis(ctx);
  const auto make = [](redis::Client::Buckets shared) {
    http::Router app;
    app.use(http::rate_limit({.per_second = 0.001,
                              .burst = 2,
                              .key = [](const http::Request&) { return "ann"; },
                              .shared = std::move(shared)}));
    app.get("/", [](http::Request&) { return http::text("ok"); });
    return app;
  };
  const auto statuses = [&](const http::Router& app) {
    const HttpServer server(ctx, [&](http::Request& req) { return app(req); });
    RawClient caller = server.connect();
    std::vector<int> all(3);
    for (int& each : all) each = caller.get("/").status;
    return all;
  };
  // Without the limiter's own time limit, which a stalled machine could pass.
  const auto patient = [&, buckets = client.buckets("api")](const Context&, auto... rest) {
    return buckets(ctx, rest...);
  };
  EXPECT_THAT(statuses(make(patient)), ElementsAre(200, 200, 429));
  EXPECT_THAT(statuses(make(patient)), ElementsAre(429, 429, 429));
  order_server("stop");
  EXPECT_THAT(statuses(make(client.buckets("api"))), ElementsAre(200, 200, 429));
}

}  // namespace test::messages
