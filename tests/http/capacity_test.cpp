// A server at `max_connections`.
#include <deque>

#include "net/internal/acceptor.hpp"
#include "support/http.hpp"
#include "support/simulated_test.hpp"

namespace test {
namespace {

HTTP_TEST(MaxConnections, TheLongestIdleMakesRoom) {
  const HttpServer server(ctx, describe_request, {.max_connections = 3});
  std::deque<RawClient> clients;
  const auto ask = [](RawClient& client) {
    EXPECT_EQ(client.get("/").status, 200);
    wait_until_others_park();
  };
  for (int i = 0; i < 3; ++i) ask(clients.emplace_back(ctx, server.address()));
  ask(clients[0]);

  ask(clients.emplace_back(ctx, server.address()));
  EXPECT_TRUE(clients[1].sees_close());
  ask(clients.emplace_back(ctx, server.address()));
  EXPECT_TRUE(clients[2].sees_close());
  for (const std::size_t kept : {0UZ, 3UZ, 4UZ}) ask(clients[kept]);
}

GO_TEST(MaxConnections, NobodyIsClosedUntilAnotherComes) {
  const HttpServer server(ctx, describe_request, {.max_connections = 1});
  RawClient only = server.connect();
  EXPECT_EQ(only.get("/").status, 200);
  EXPECT_FAILS(read_some(ctx.with_timeout(2 * net::detail::idle_grace), only.conn), Errc::deadline_exceeded);
}

GO_TEST(MaxConnections, TheNextWaitsForARequestInProgress) {
  const HttpServer server(ctx, describe_request, {.max_connections = 1});
  RawClient busy = server.connect();
  busy.send("PUT / HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n");
  EXPECT_EQ(must(busy.read_head()).status, 100);
  RawClient next = server.connect();
  next.send(request("GET", "/"));
  EXPECT_FAILS(read_some(ctx.with_timeout(2 * net::detail::idle_grace), next.conn), Errc::deadline_exceeded);

  EXPECT_EQ(busy.ask("body").body, "PUT / body");
  EXPECT_EQ(next.read().status, 200);
  EXPECT_TRUE(busy.sees_close());
}

GO_TEST(MaxConnections, ADrainServesThoseWhoWereWaiting) {
  HttpServer server(ctx, describe_request, {.max_connections = 1});
  RawClient busy = server.connect();
  busy.send("PUT / HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n");
  EXPECT_EQ(must(busy.read_head()).status, 100);
  std::deque<RawClient> waiting;
  for (int i = 0; i < 5; ++i) waiting.emplace_back(ctx, server.address()).send(request("GET", "/"));
  wait_until_others_park();
  server.begin_drain();
  for (RawClient& client : waiting) EXPECT_EQ(client.read().status, 200);
  EXPECT_EQ(busy.ask("body").status, 200);
}

SIMULATED_TEST(MaxConnections, ANewConnectionHasASecondForItsFirstRequest) {
  const HttpServer server(ctx, describe_request, {.max_connections = 1});
  const TimePoint start = now();
  RawClient silent = server.connect();
  const RawClient next = server.connect();
  EXPECT_TRUE(silent.sees_close());
  EXPECT_GE(now() - start, 1s);
}

}  // namespace
}  // namespace test
