#include "support/http.hpp"
#include "support/log.hpp"

namespace test {
namespace {

/// Each request waits, in a child goroutine, for its context or for `release`; and reports which came.
struct WaitingServer {
  explicit WaitingServer(const Context& ctx, const http::ServeOptions& options = {})
      : server(ctx, [this](http::Request& req) { return app(req); }, options) {
    app.use(http::access_log());
    app.any("/", [this](http::Request& req) -> Result<http::Response> {
      ErrGroup group(req.context());
      group.go([this](const Context& child) -> Result<> {
        must(entered.send(Context(), 1));
        DUNLIN_TRY(release.recv(child));
        return {};
      });
      DUNLIN_TRY(group.wait());
      return http::text("released");
    });
    app.get("/anyway", [](http::Request& req) {
      req.context().wait();
      return http::text("still answered");
    });
  }

  RawClient enter(const Context& ctx, std::string_view bytes = request("GET", "/")) const {
    RawClient client = server.connect();
    client.send(bytes);
    must(entered.recv(ctx));
    return client;
  }

  CapturedLog log;
  Chan<int> entered{10};
  Chan<int> release{10};
  http::Router app;
  HttpServer server;
};

HTTP_TEST(HangUp, AFinOrAResetEndsTheContextAndIsLoggedAs499) {
  const WaitingServer waiting(ctx);
  for (const std::string& unread : {std::string(), request("GET", "/pipelined"), std::string(20'000, 'x')}) {
    for (const bool resets : {false, true}) {
      RawClient client = waiting.enter(ctx);
      client.send(unread);
      resets ? reset(client.conn) : client.conn.close();
      std::string entry;
      while (!entry.contains(R"("route":"/")")) entry = waiting.log.next(ctx);
      EXPECT_THAT(entry, HasSubstr(R"("status":499)"));
    }
  }
}

GO_TEST(HangUp, PipelinedBytesAloneDoNotEndIt) {
  const WaitingServer waiting(ctx);
  RawClient client = waiting.enter(ctx);
  client.send(request("GET", "/"));
  wait_until_others_park();
  for (int i = 0; i < 2; ++i) {
    must(waiting.release.send(ctx, 1));
    EXPECT_EQ(client.read().body, "released");
  }
}

GO_TEST(HangUp, AHalfCloseCountsAndTheAnswerIsStillWritten) {
  const WaitingServer waiting(ctx);
  RawClient client = waiting.server.connect();
  must(client.send(request("GET", "/anyway")).conn.close_write());
  EXPECT_EQ(client.read().body, "still answered");
}

GO_TEST(HangUp, WithTheOptionOnlyAResetCounts) {
  const WaitingServer waiting(ctx, {.cancel_on_half_close = false});
  RawClient patient = waiting.enter(ctx);
  must(patient.conn.close_write());
  RawClient gone = waiting.enter(ctx);
  reset(gone.conn);
  EXPECT_THAT(waiting.log.next(ctx), HasSubstr(R"("status":499)"));
  must(waiting.release.send(ctx, 1));
  EXPECT_EQ(patient.read().body, "released");
}

HTTP_TEST(HangUp, AStreamSeesItToo) {
  const CancelContext ended = ctx.with_cancel();
  const HttpServer server(ctx, [&](http::Request&) {
    return http::stream([&](const Context& stream_ctx, http::BodyWriter& out) {
      must(out.write(stream_ctx, "first"));
      stream_ctx.wait();
      ended.cancel();
      return stream_ctx.check();
    });
  });
  must(server.connect().send(request("GET", "/")).read_head());
  ended.wait();
  EXPECT_OK(ctx.check());
}

HTTP_TEST(Deadline, TheCallersHeaderCanOnlyShortenIt) {
  http::Router app;
  app.use(http::timeout(1h)).get("/", [](http::Request& req) {
    return http::text(std::to_string(
        std::chrono::round<std::chrono::minutes>(req.context().deadline().value_or(now()) - now()).count()));
  });
  const HttpServer server(ctx, std::ref(app));
  const auto minutes_left = [&](std::string_view value) {
    return server.ask(request("GET", "/", fmt::format("x-timeout-ms: {}\r\n", value))).body;
  };
  EXPECT_EQ(minutes_left("600000"), "10");
  for (const char* value : {"7200000", "99999999999999999999999", "18446744073709551615", "-1", "soon", ""}) {
    EXPECT_EQ(minutes_left(value), "60") << value;
  }
}

HTTP_TEST(Deadline, ItTravelsToTheNextServiceAndBecomesA499) {
  const WaitingServer waiting(ctx);
  EXPECT_EQ(waiting.enter(ctx, request("GET", "/", "X-Timeout-Ms: 1\r\n")).read().status, 499);

  const HttpServer server(ctx,
                          [](http::Request& req) { return http::text(req.context().deadline() ? "some" : "none"); });
  const std::string url = fmt::format("http://{}", server.address());
  EXPECT_EQ(must(http::Client().get(ctx, url)).body, "some");
  EXPECT_EQ(must(http::Client({.send_deadline = false}).get(ctx, url)).body, "none");
}

HTTP_TEST(HangUp, AWriteThatTimesOutEndsTheContext) {
  const Chan<Result<>> ended(1);
  const auto flood = [&](const Context& until, http::BodyWriter& out) -> Result<> {
    const std::string piece(1 << 20, 'x');
    while (out.write(until, piece)) continue;
    until.wait();
    ended.send(until.check());
    return {};
  };
  // The head has the same timeout, and if that runs out the stream is never called.
  const HttpServer server(ctx, [&](http::Request&) { return http::stream(flood); }, {.write_timeout = 500ms});
  RawClient deaf = server.connect();
  deaf.send(request("GET", "/"));
  EXPECT_FAILS(must(ended.recv(ctx)), Errc::canceled);
}

}  // namespace
}  // namespace test
