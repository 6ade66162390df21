#include <dunlin/http/test.hpp>

#include "support/http.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(AdminPort, AnswersThroughTheDrainAndEndsWithTheServer) {
  const TempFolder folder;
  const std::string address = "unix:" + (folder / "admin").native();
  const http::Client admin({.dial = [&](const Context& own, std::string_view) { return net::dial(own, address); }});
  const Chan<int> begun(1);
  const auto scrape_in_drain = [&](http::Request& req) -> Result<http::Response> {
    begun.send(1);
    std::ignore = sleep(draining(req.context()), 1h);
    EXPECT_EQ(must(admin.get(req.context(), "http://localhost/readyz")).status, 503);
    return http::text(DUNLIN_TRY(admin.get(req.context(), "http://localhost/metrics")).body);
  };
  http::TestServer server(ctx, scrape_in_drain, {.admin = address});
  Future<http::Reply> scraped = async(ctx, [&](const Context& own) { return http::Client().get(own, server.url()); });
  must(begun.recv(ctx));
  EXPECT_EQ(must(admin.get(ctx, "http://localhost/readyz")).status, 200);
  EXPECT_OK(server.stop());
  EXPECT_THAT(must(scraped.wait()).body, testing::HasSubstr("dunlin_goroutines"));
  EXPECT_FALSE(net::dial(ctx, address));
}

GO_TEST(AdminPort, OneThatIsTakenStopsTheServerAtOnce) {
  const net::Listener taken = must(net::listen(ctx, "127.0.0.1:0"));
  const Result<> served =
      http::serve(ctx, "127.0.0.1:0", describe_request, {.admin = fmt::format("{}", taken.address())});
  EXPECT_FAILS(served, std::errc::address_in_use);
  EXPECT_THAT(message_of(served), testing::HasSubstr("the admin port"));
}

HTTP_TEST(SendFile, AnswersRangesAndConditionsAndFollowsLinks) {
  const TempFolder folder;
  folder.put("report.json", "0123456789");
  ASSERT_EQ(symlink((folder / "report.json").c_str(), (folder / "latest.json").c_str()), 0);
  const HttpServer server(
      ctx, [&](http::Request& req) { return http::send_file(req, folder / std::string(req.path().substr(1))); });
  const Reply whole = server.get("/latest.json");
  EXPECT_EQ(whole.body, "0123456789");
  EXPECT_EQ(whole.header("content-type"), "application/json");
  EXPECT_EQ(server.ask(request("GET", "/report.json", "Range: bytes=2-3\r\n")).body, "23");
  EXPECT_EQ(server.ask(request("GET", "/report.json", "If-None-Match: " + whole.header("etag") + "\r\n")).status, 304);
  EXPECT_EQ(server.ask(request("POST", "/report.json", "If-None-Match: *\r\n")).status, 200);
  for (const char* path : {"/absent", "/"}) EXPECT_EQ(server.get(path).status, 404);
}

HTTP_TEST(SharedBytes, AreSentWholeAndLetGo) {
  for (const std::size_t size : {0UL, 5UL, 500'000UL}) {
    const auto bytes = std::make_shared<const std::string>(counted_bytes(size));
    const HttpServer server(ctx, [&](http::Request&) { return http::shared_bytes(bytes, "image/png"); });
    const Reply reply = server.get("/");
    EXPECT_TRUE(reply.body == *bytes);
    EXPECT_EQ(reply.header("content-length"), std::to_string(size));
    EXPECT_EQ(reply.header("content-type"), "image/png");
    wait_until([&] { return bytes.use_count() == 1; });
  }
}

GO_TEST(Cause, OfAServersErrorIsLoggedAndNeverSent) {
  const CapturedLog log;
  const auto handler = [](http::Request&) -> Result<http::Response> {
    return fail(http::fail(503, "try later").error().caused_by({std::errc::io_error, "secret disk"}));
  };
  EXPECT_EQ(must(http::call_handler(ctx, handler, {.url = "/a"})).body, "try later\n");
  EXPECT_EQ(log.next(ctx), "GET /a: try later: secret disk");
}

}  // namespace
}  // namespace test
