#include "support/http.hpp"
#include "support/process.hpp"
#include "support/simulated_test.hpp"

namespace test {
namespace {

/// Sends a byte now and then, until the server has had enough.
int status_of_trickle(const Context& ctx, const HttpServer& server, std::string_view start) {
  RawClient client = server.connect();
  const CancelContext answered = ctx.with_cancel();
  WaitGroup trickle;
  const Defer stop([&] { answered.cancel(); });
  client.send(start);
  trickle.go([&] {
    while (sleep(answered, 5ms) && client.conn.write(ctx, "a")) {
    }
  });
  return client.read().status;
}

http::Response flood(http::Request& /*req*/) {
  return http::text(std::string(overflowing_size, 'x'));
}

DUNLIN_TEST(Limits, HeadersThatTrickleGet408, .fake_clock = true) {
  const HttpServer server(ctx, describe_request, {.header_timeout = 300ms});
  EXPECT_EQ(status_of_trickle(ctx, server, "GET / HTTP/1.1\r\nSlow: "), 408);
}

SIMULATED_TEST(Limits, ABodyThatTricklesGets408) {
  const HttpServer server(ctx, describe_request, {.body_timeout = 20ms});
  EXPECT_EQ(status_of_trickle(ctx, server, request("POST", "/", "Content-Length: 1000000\r\n")), 408);
}

// An HTTP/2 connection is idle from its preface, so on a real clock the first request would race the timeout.
DUNLIN_TEST(Limits, SilentAndIdleConnectionsAreClosed, .fake_clock = true) {
  EXPECT_TRUE(HttpServer(ctx, describe_request, {.header_timeout = 1ms}).connect().sees_close());

  const HttpServer server(ctx, describe_request, {.idle_timeout = 1ms});
  const Defer undo([] { speaks_http2 = false; });
  for (const bool is_http2 : {false, true}) {
    speaks_http2 = is_http2;
    RawClient client = server.connect();
    EXPECT_EQ(client.get("/").status, 200);
    const TimePoint answered = now();
    EXPECT_TRUE(client.sees_close());
    EXPECT_LT(now() - answered, 1s);
  }
}

HTTP_TEST(Limits, AClientThatNeverReadsIsDropped) {
  const HttpServer server(ctx, flood, {.write_timeout = 20ms});
  RawClient client = server.connect();
  client.send(request("GET", "/"));
  wait_until([] { return stats().connection_errors == 1; });
  EXPECT_FAILS(client.try_read(), std::errc::connection_reset);
}

GO_TEST(Limits, AClientThatPipelinesAndNeverReadsIsHeldBackThenDropped) {
  const HttpServer server(ctx, [](http::Request&) { return http::text(std::string(1000, 'x')); },
                          {.write_timeout = 20ms});
  RawClient client = server.connect();
  while (client.conn.write(ctx, request("GET", "/"))) {
  }
  EXPECT_OK(ctx.check());
}

GO_TEST(Limits, AClientThatHalfClosesAndNeverReadsCostsNoCpu) {
  const HttpServer server(ctx, flood);
  RawClient client = server.connect();
  must(client.send(request("GET", "/")).conn.close_write());
  must(client.read_head());
  wait_until_others_park();
  EXPECT_FALSE(spins_while_idle());
}

GO_TEST(Limits, ALimitThatMakesNoSenseIsNamed) {
  EXPECT_THAT(message_of(http::serve(ctx, "127.0.0.1:0", describe_request, {.idle_timeout = 0s})),
              HasSubstr("idle_timeout"));
}

HTTP_TEST(Drain, FinishesRequestsInFlightAndClosesIdleConnections) {
  const CancelContext entered = ctx.with_cancel();
  const CancelContext released = ctx.with_cancel();
  HttpServer server(ctx, [&](http::Request& req) -> Result<http::Response> {
    if (req.path() == "/slow") {
      entered.cancel();
      released.wait();
    }
    DUNLIN_TRY(req.context().check());
    return describe_request(req);
  });
  RawClient silent = server.connect();
  RawClient idle = server.connect();
  RawClient busy = server.connect();
  EXPECT_EQ(idle.get("/").status, 200);
  busy.send(request("GET", "/slow"));
  entered.wait();

  server.begin_drain();
  EXPECT_TRUE(idle.sees_close());
  EXPECT_TRUE(silent.sees_close());
  released.cancel();
  const Reply last = busy.read();
  EXPECT_EQ(last.body, "GET /slow ");
  EXPECT_EQ(last.header("connection"), speaks_http2 ? "" : "close");
  busy.conn.close();
  EXPECT_OK(server.stop());
}

HTTP_TEST(Drain, TheTimeoutEndsTheContextsOfHandlers) {
  const CancelContext entered = ctx.with_cancel();
  const auto stubborn = [&](http::Request& req) -> Result<http::Response> {
    entered.cancel();
    DUNLIN_TRY(sleep(req.context(), 1h));
    return http::text("slept");
  };
  HttpServer server(ctx, stubborn, {.drain_timeout = 1ms});
  RawClient client = server.connect();
  client.send(request("GET", "/"));
  entered.wait();
  EXPECT_FAILS(server.stop(), Errc::deadline_exceeded);
  EXPECT_EQ(client.read().status, 503);
}

}  // namespace
}  // namespace test
