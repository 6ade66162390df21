#include <dunlin/http/test.hpp>

#include "support/http.hpp"
#include "support/log.hpp"

namespace test {
namespace {

Result<> echo_then_bye(const Context& ctx, http::Tunnel& tunnel) {
  DUNLIN_TRY(copy(ctx, tunnel, tunnel));
  return tunnel.write(ctx, "bye\n");
}

Result<http::Response> connect_to_echo(http::Request& req) {
  if (req.host() == "plain:1") return http::text("not a tunnel");
  if (req.host() != "echo:7") return http::fail(403);
  return http::tunnel(req, echo_then_bye);
}

constexpr std::string_view asks_for_echo = "Connection: keep-alive, Upgrade\r\nUpgrade: other, ECHO\r\n";

GO_TEST(Tunnel, AnUpgradeGetsWhatFollowedItsRequestAndOutlivesAHalfClose) {
  const Chan<std::string> logged(1);
  const HttpServer server(ctx, [&](http::Request& req) {
    req.on_finish(
        [&](const http::Delivery& delivery) { logged.send(fmt::format("{} {}", req.target(), delivery.status)); });
    return http::upgrade(req, "echo", echo_then_bye);
  });
  RawClient client = server.connect();
  const Reply accepted = must(client.send(request("GET", "/path", asks_for_echo) + "early\n").read_head());
  EXPECT_EQ(accepted.status, 101);
  EXPECT_EQ(accepted.header("upgrade"), "echo");
  EXPECT_EQ(client.read_line(), "early");
  EXPECT_EQ(client.send("late\n").read_line(), "late");
  must(client.conn.close_write());
  EXPECT_EQ(client.read_line(), "bye");
  EXPECT_TRUE(client.sees_close());
  EXPECT_EQ(logged.recv(ctx), "/path 101");
}

GO_TEST(Tunnel, AnUpgradeIsRefusedUnlessAskedForWithoutABody) {
  const HttpServer server(ctx, [](http::Request& req) {
    http::Response response = http::upgrade(req, "echo", echo_then_bye);
    if (req.path() == "/denied") response.status = 403;
    return response;
  });
  EXPECT_EQ(server.get("/").status, 426);
  EXPECT_EQ(server.ask(request("POST", "/", asks_for_echo, "body")).status, 400);
  RawClient client = server.connect();
  EXPECT_EQ(client.ask(request("GET", "/denied", asks_for_echo) + request("GET", "/smuggled")).status, 403);
  EXPECT_TRUE(client.sees_close());
}

GO_TEST(Tunnel, AFunctionThatFailsResetsTheConnection) {
  const CapturedLog log;
  const HttpServer server(ctx, [](http::Request& req) {
    return http::upgrade(req, "echo", [](const Context& own, http::Tunnel& tunnel) -> Result<> {
      std::array<char, 1> byte{};
      DUNLIN_TRY(tunnel.read(own, byte));
      return fail(std::errc::io_error, "no disk");
    });
  });
  RawClient client = server.connect();
  must(client.send(request("GET", "/", asks_for_echo)).read_head());
  EXPECT_FAILS(read_some(ctx, client.send("a").conn), std::errc::connection_reset);
  EXPECT_THAT(log.next(ctx), testing::HasSubstr("no disk"));
}

GO_TEST(Tunnel, ConnectReachesOnlyItsOwnHandler) {
  const CapturedLog log;
  const HttpServer server(ctx, describe_request, {.connect = connect_to_echo});
  EXPECT_EQ(HttpServer(ctx, describe_request).ask(request("CONNECT", "echo:7")).status, 501);
  EXPECT_EQ(server.get("/").status, 200);
  for (const char* target : {"echo", "echo:70000", ":7"})
    EXPECT_EQ(server.ask(request("CONNECT", target)).status, 400) << target;
  EXPECT_EQ(server.ask(request("CONNECT", "plain:1")).status, 500);
  EXPECT_THAT(log.next(ctx), testing::HasSubstr("return http::tunnel"));

  RawClient refused = server.connect();
  EXPECT_EQ(refused.ask(request("CONNECT", "other:7") + request("GET", "/smuggled")).status, 403);
  EXPECT_TRUE(refused.sees_close());

  RawClient client = server.connect();
  const Reply accepted = must(client.send(request("CONNECT", "echo:7") + "early\n").read_head());
  EXPECT_EQ(accepted.status, 200);
  EXPECT_EQ(accepted.header("content-length") + accepted.header("transfer-encoding"), "");
  EXPECT_EQ(client.read_line(), "early");
}

GO_TEST(Tunnel, InHttp2ItIsAStreamWithNoBodyLimit) {
  const HttpServer server(ctx, describe_request, {.max_body = 1, .connect = connect_to_echo});
  net::Conn conn = must(net::dial(ctx, server.address()));
  Http2Client client(ctx, conn);
  EXPECT_EQ(client.read(client.open({{":method", "CONNECT"}, {":authority", "other:7"}}, false)).status, 403);
  const int stream = client.open({{":method", "CONNECT"}, {":authority", "echo:7"}}, false);
  EXPECT_EQ(must(client.read_head(stream)).status, 200);
  client.send_content(stream, "hello", false);
  EXPECT_EQ(client.read_chunk(stream), "hello");
  client.send_content(stream, "!", true);
  for (const char* piece : {"!", "bye\n", ""}) EXPECT_EQ(client.read_chunk(stream), piece);
}

GO_TEST(Tunnel, ReadsOnAfterItsOwnHalfCloseAndEndsCleanlyAtEof) {
  const Chan<std::string> heard(2);
  const auto listen_after_closing = [&](const Context& own, http::Tunnel& tunnel) -> Result<> {
    DUNLIN_TRY(tunnel.write(own, "all\n"));
    DUNLIN_TRY(tunnel.close_write(own));
    EXPECT_FAILS(tunnel.write(own, "more"), Errc::closed);
    heard.send(DUNLIN_TRY(read_all(own, tunnel)));
    return fail(Errc::eof);
  };
  const auto connect = [&](http::Request& req) {
    req.on_finish([&](const http::Delivery& delivery) { heard.send(delivery.complete ? "complete" : "aborted"); });
    return http::tunnel(req, listen_after_closing);
  };
  const HttpServer server(ctx, describe_request, {.connect = connect});

  RawClient first = server.connect();
  must(first.send(request("CONNECT", "a:1")).read_head());
  EXPECT_EQ(first.read_line(), "all");
  EXPECT_TRUE(first.sees_close());
  must(first.send("late").conn.close_write());
  for (const char* expected : {"late", "complete"}) EXPECT_EQ(heard.recv(ctx), expected);

  net::Conn conn = must(net::dial(ctx, server.address()));
  Http2Client second(ctx, conn);
  const int stream = second.open({{":method", "CONNECT"}, {":authority", "a:1"}}, false);
  EXPECT_EQ(second.read(stream).body, "all\n");
  second.settle();
  second.send_content(stream, "late", true);
  for (const char* expected : {"late", "complete"}) EXPECT_EQ(heard.recv(ctx), expected);
}

GO_TEST(Tunnel, ItsHandlerCanBeCalledWithNoSocket) {
  const auto status_for = [&](const char* target) {
    return must(http::call_handler(ctx, describe_request, {.method = "CONNECT", .url = target},
                                   {.connect = connect_to_echo}))
        .status;
  };
  EXPECT_EQ(status_for("echo:7"), 200);
  EXPECT_EQ(status_for("other:7"), 403);
}

DUNLIN_TEST(Tunnel, IsClosedOnlyWhenIdleBothWays, .fake_clock = true) {
  const auto ticking = [](const Context& own, http::Tunnel& tunnel) -> Result<> {
    const Future<> ticks = async(own, [&](const Context& until) -> Result<> {
      for (int i = 0; i < 3; ++i) {
        DUNLIN_TRY(sleep(until, 7s));
        DUNLIN_TRY(tunnel.write(until, "tick\n"));
      }
      return {};
    });
    DUNLIN_TRY(read_all(own, tunnel));
    return {};
  };
  const HttpServer server(ctx, [&](http::Request& req) { return http::upgrade(req, "echo", ticking); },
                          {.idle_timeout = 10s});
  RawClient client = server.connect();
  must(client.send(request("GET", "/", asks_for_echo)).read_head());
  const TimePoint start = now();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(client.read_line(), "tick");
  EXPECT_FAILS(read_some(ctx, client.conn), std::errc::connection_reset);
  EXPECT_EQ(now() - start, 31s);
}

}  // namespace
}  // namespace test
