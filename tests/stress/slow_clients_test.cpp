#include <dunlin/test.hpp>

#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

/// Sends a byte a second for as long as no answer comes, and says how long that was.
Duration drip(const Context& ctx, const HttpServer& server, std::string_view opening) {
  RawClient client = server.connect();
  client.send(opening);
  const TimePoint start = now();
  const CancelContext answered = ctx.with_cancel();
  WaitGroup group;
  group.go([&] {
    while (sleep(answered, 1100ms)) client.send("x");
  });
  EXPECT_EQ(client.read().status, 408);
  answered.cancel();
  return now() - start;
}

DUNLIN_TEST(SlowClients, AThousandAreDroppedOnTimeWhileOthersAreServed, .fake_clock = true) {
  constexpr int of_each = scaled(334);
  const http::ServeOptions timeouts{.header_timeout = 3s, .body_timeout = 5s, .write_timeout = 7s};
  const std::string piece(64 << 10, 'x');
  const Chan<Duration> stalls(of_each);
  http::Router app;
  app.any("/", describe_request).get("/endless", [&](http::Request&) {
    return http::stream([&](const Context& until, http::BodyWriter& out) -> Result<> {
      TimePoint progressed = now();
      while (out.write(until, piece)) progressed = now();
      stalls.send(now() - progressed);
      return {};
    });
  });
  // A busy kernel may deliver TCP's bytes later, and the fake clock would not wait for them.
  const TempFolder folder;
  const HttpServer server(ctx, std::move(app), timeouts, "unix:" + (folder / "socket").string());

  WaitGroup group;
  std::vector<std::unique_ptr<RawClient>> deaf;
  for (int i = 0; i < of_each; ++i) {
    group.go([&] { EXPECT_EQ(drip(ctx, server, "GET / HTTP/1.1\r\nSlow: "), timeouts.header_timeout); });
    group.go(
        [&] { EXPECT_EQ(drip(ctx, server, request("PUT", "/", "Content-Length: 100\r\n")), timeouts.body_timeout); });
    deaf.emplace_back(std::make_unique<RawClient>(ctx, server.address()))->send(request("GET", "/endless"));
  }
  for (int i = 0; i < 6; ++i) {
    const TimePoint asked = now();
    EXPECT_EQ(server.get("/").status, 200);
    EXPECT_EQ(now(), asked);
    sleep(1s);
  }
  for (int i = 0; i < of_each; ++i) EXPECT_EQ(must(stalls.recv(ctx)), timeouts.write_timeout);
}

DUNLIN_TEST(SlowClients, OneWhoNeverReadsHasOneTimeoutWhateverTheBody, .fake_clock = true) {
  const TempFolder folder;
  const std::string large(overflowing_size, 'x');
  folder.put("large", large);
  const Chan<TimePoint> dropped(1);
  http::Router app;
  app.use([&](http::Request& req, http::Next next) {
    req.on_finish([&](const http::Delivery&) { dropped.send(now()); });
    return next(req);
  });
  app.get("/file/{path...}", http::files(folder / ".")).get("/text", [&](http::Request&) { return http::text(large); });
  // TCP would make room again at each delayed ACK, which comes in real time.
  const HttpServer server(ctx, std::move(app), {.write_timeout = 16s}, "unix:" + (folder / "socket").string());
  for (const char* path : {"/file/large", "/text"}) {
    RawClient deaf = server.connect();
    const TimePoint asked = now();
    deaf.send(request("GET", path));
    EXPECT_THAT((must(dropped.recv(ctx)) - asked) / 1s, AllOf(testing::Ge(16), testing::Lt(24))) << path;
  }
}

}  // namespace
}  // namespace test
