#include <dunlin/http/json.hpp>
#include <dunlin/http/test.hpp>
#include <dunlin/test.hpp>

#include "support/http.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace test {
namespace {

template <class Handler = decltype(&describe_request)>
http::Router behind(http::MiddlewareFunction middleware, Handler handler = describe_request) {
  http::Router app;
  app.use(std::move(middleware)).any("/{rest...}", std::move(handler));
  return app;
}

http::Reply call(const Context& ctx, const http::Router& app, http::Headers headers = {}, std::string method = "GET") {
  return must(http::call_handler(ctx, app, {std::move(method), "/", std::move(headers)}));
}

GO_TEST(Middleware, TimeoutEndsTheContext) {
  const auto wait = [](http::Request& req) -> Result<http::Response> {
    DUNLIN_TRY(sleep(req.context(), 1h));
    return http::text("");
  };
  EXPECT_EQ(call(ctx, behind(http::timeout(1ms), wait)).status, 504);
}

GO_TEST(Middleware, ARequestKeepsASoundIdAndOtherwiseGetsOne) {
  const http::Router app = behind(
      http::request_id(), [](http::Request& req) { return http::text(*req.context().value(http::request_id_key)); });
  EXPECT_EQ(call(ctx, app, {{"x-request-id", "abc-1"}}).body, "abc-1");
  const http::Reply made = call(ctx, app, {{"X-Request-Id", "<script>"}});
  EXPECT_EQ(made.headers.get("X-Request-Id"), made.body);
  EXPECT_THAT(made.body, AllOf(Not(HasSubstr("script")), testing::Ne(call(ctx, app).body)));
}

HTTP_TEST(Middleware, TheAccessLogSeesAStreamsEndAndKeepsTextAsText) {
  const CapturedLog log;
  const CancelContext gate = ctx.with_cancel();
  const HttpServer server(ctx, behind(http::access_log(), [&](http::Request&) {
                            return http::stream([&](const Context& until, http::BodyWriter& out) {
                              must(out.write(until, "one"));
                              gate.wait();
                              return out.write(until, "two");
                            });
                          }));
  RawClient client = server.connect();
  must(client.send(request("GET", "/a?\"b\\", "User-Agent: \",\"status\":1,\"\xff\xc2\x9b\r\n")).read_head());
  EXPECT_TRUE(log.empty());
  gate.cancel();
  const std::string line = log.next(ctx);
  const boost::json::value entry = must(http::parse_json<boost::json::value>(line));
  EXPECT_EQ(entry.at("target"), "/a?\"b\\");
  EXPECT_EQ(entry.at("route"), "/{rest...}");
  EXPECT_EQ(entry.at("status"), 200);
  EXPECT_EQ(entry.at("bytes"), 6);
  EXPECT_THAT(line, HasSubstr("\xEF\xBF\xBD\\u009b"));
}

GO_TEST(Middleware, CorsSpeaksOnlyToItsOrigins) {
  const http::Router app = behind(http::cors({.origins = {"https://app.test/"}, .credentials = true}));
  const http::Reply preflight = call(ctx, app,
                                     {{"Origin", "https://app.test"},
                                      {"Access-Control-Request-Method", "PUT"},
                                      {"Access-Control-Request-Headers", "x-a"}},
                                     "OPTIONS");
  EXPECT_EQ(preflight.status, 204);
  EXPECT_EQ(preflight.headers.get("Access-Control-Allow-Headers"), "x-a");
  EXPECT_EQ(preflight.headers.get("Access-Control-Allow-Credentials"), "true");
  EXPECT_EQ(call(ctx, app, {{"Origin", "https://app.test"}}).headers.get("Access-Control-Allow-Origin"),
            "https://app.test");
  const http::Reply refused = call(ctx, app, {{"Origin", "https://app.test.other.test"}});
  EXPECT_FALSE(refused.headers.contains("Access-Control-Allow-Origin"));
  EXPECT_EQ(refused.headers.get("Vary"), "Origin");
  EXPECT_THROW(std::ignore = http::cors({.origins = {"*"}, .credentials = true}), std::invalid_argument);
}

GO_TEST(Middleware, GzipIsForThoseWhoAcceptItAndForWhatShrinks) {
  const auto encoding = [&](std::string_view accepted, std::string_view type, std::size_t size) {
    const http::Router app = behind(http::gzip(), [&](http::Request&) {
      return http::Response{.headers = {{"Content-Type", type}}, .body = std::string(size, 'z')};
    });
    return std::string(
        call(ctx, app, {{"Accept-Encoding", accepted}}).headers.get("Content-Encoding").value_or("none"));
  };
  EXPECT_EQ(encoding("br, GZIP;q=0.5", "application/json; charset=utf-8", 2000), "gzip");
  EXPECT_EQ(encoding("*", "text/html", 2000), "gzip");
  EXPECT_EQ(encoding("*, gzip; q=0.0", "text/html", 2000), "none");
  EXPECT_EQ(encoding("gzip", "image/png", 2000), "none");
  EXPECT_EQ(encoding("gzip", "text/html", 20), "none");
}

GO_TEST(Middleware, GzipHoldsBackNoWriteOfAStream) {
  const CancelContext gate = ctx.with_cancel();
  const http::TestServer server(ctx, behind(http::gzip(), [&](http::Request&) {
                                  http::Response response =
                                      http::stream([&](const Context& until, http::BodyWriter& out) {
                                        must(out.write(until, "one"));
                                        gate.wait();
                                        return out.write(until, "two");
                                      });
                                  response.headers.set("Content-Type", "text/plain");
                                  return response;
                                }));
  http::StreamingReply reply = must(http::Client().send(ctx, {.url = server.url()}));
  std::array<char, 10> first{};
  EXPECT_EQ(must(reply.body.read(ctx, first)), 3);
  gate.cancel();
  EXPECT_EQ(must(reply.body.read_all(ctx)), "two");
  EXPECT_EQ(must(http::Client().fetch(ctx, {.url = server.url(), .headers = {{"Accept-Encoding", "gzip"}}}))
                .headers.get("Content-Encoding"),
            "gzip");
}

DUNLIN_TEST(Middleware, EachKeyHasABurstAndThenARate, .fake_clock = true) {
  const auto by_user = [](const http::Request& req) { return std::string(req.headers().get("User").value_or("")); };
  const http::Router app = behind(http::rate_limit({.per_second = 0.5, .burst = 3, .key = by_user}));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(call(ctx, app).status, 200);
  const http::Reply refused = call(ctx, app);
  EXPECT_EQ(refused.status, 429);
  EXPECT_EQ(refused.headers.get("Retry-After"), "2");
  EXPECT_EQ(call(ctx, app, {{"User", "other"}}).status, 200);
  sleep(2s);
  EXPECT_EQ(call(ctx, app).status, 200);
  EXPECT_EQ(call(ctx, app).status, 429);
}

GO_TEST(Middleware, TheCapShedsUntilAStreamHasEnded) {
  const CancelContext entered = ctx.with_cancel();
  const CancelContext gate = ctx.with_cancel();
  const http::Router app = behind(http::max_in_flight(1), [&](http::Request&) {
    return http::stream([&](const Context& /*ctx*/, http::BodyWriter& /*out*/) -> Result<> {
      entered.cancel();
      gate.wait();
      return {};
    });
  });
  WaitGroup first;
  first.go([&] { EXPECT_EQ(call(ctx, app).status, 200); });
  entered.wait();
  EXPECT_EQ(call(ctx, app).status, 503);
  gate.cancel();
  first.wait();
  EXPECT_EQ(call(ctx, app).status, 200);
}

GO_TEST(Middleware, A304KeepsTheTagOfTheCompressedForm) {
  const http::Router app = behind(
      http::gzip(), [](http::Request&) { return http::Response{.status = 304, .headers = {{"ETag", "\"1\""}}}; });
  const http::Reply compressed = call(ctx, app, {{"If-None-Match", "W/\"1\""}});
  EXPECT_EQ(compressed.headers.get("ETag"), "W/\"1\"");
  EXPECT_EQ(compressed.headers.get("Vary"), "Accept-Encoding");
  EXPECT_EQ(call(ctx, app, {{"If-None-Match", "\"1\""}}).headers.get("ETag"), "\"1\"");
}

HTTP_TEST(Middleware, AResponseDoesNotWaitForItsOnFinish) {
  const CancelContext answered = ctx.with_cancel();
  const HttpServer server(ctx, [&](http::Request& req) {
    req.on_finish([&](const http::Delivery&) { answered.wait(); });
    return http::text("first");
  });
  EXPECT_EQ(server.get("/").body, "first");
  EXPECT_FALSE(answered.done());
  answered.cancel();
}

GO_TEST(Middleware, JsonErrorsRewritesOnlyPlainFailures) {
  http::Router app;
  app.use(http::json_errors());
  app.get("/", [](http::Request&) { return http::fail(409, "\"a\" is\ttaken \xff"); });
  app.put("/", [](http::Request&) { return http::text("fine"); });
  app.patch("/", [](http::Request&) { return http::json({{"own", 1}}, 400); });
  EXPECT_EQ(call(ctx, app).body, "{\"error\":\"\\\"a\\\" is\\ttaken \uFFFD\"}");
  EXPECT_EQ(call(ctx, app).headers.get("Content-Type"), "application/json");
  EXPECT_EQ(call(ctx, app, {}, "PUT").body, "fine");
  EXPECT_EQ(call(ctx, app, {}, "PATCH").body, R"({"own":1})");
  const http::Reply refused = call(ctx, app, {}, "POST");
  EXPECT_EQ(refused.body, R"({"error":"Method Not Allowed"})");
  EXPECT_TRUE(refused.headers.contains("Allow"));
}

GO_TEST(Middleware, CanReadABearerToken) {
  const http::Router app =
      behind([](http::Request& req, http::Next) { return http::text(req.bearer_token().value_or("none")); });
  for (const char* field : {"Bearer a.b=", "bearer   a.b= ", "BEARER\ta.b="}) {
    EXPECT_EQ(call(ctx, app, {{"Authorization", field}}).body, "a.b=") << field;
  }
  for (const char* field : {"", "Bearer", "Bearer ", "Bearerx a", "Basic a"}) {
    EXPECT_EQ(call(ctx, app, {{"Authorization", field}}).body, "none") << field;
  }
}

HTTP_TEST(Middleware, A304AndA206VaryAsThe200Does) {
  const TempFolder folder;
  folder.put("long.txt", std::string(5000, 'x'));
  const HttpServer server(ctx, behind(http::gzip(), http::files(folder.path())));
  const Reply plain = server.get("/long.txt");
  for (const std::string& header : {"If-None-Match: " + plain.header("etag"), std::string("Range: bytes=0-0"),
                                    "If-Modified-Since: " + plain.header("last-modified")}) {
    const Reply reply = server.ask(request("GET", "/long.txt", header + "\r\n"));
    EXPECT_NE(reply.status, 200);
    EXPECT_EQ(reply.header("vary"), "Accept-Encoding") << header;
  }
}

HTTP_TEST(Middleware, CorsTakesAnOriginWithItsUsualPort) {
  const HttpServer server(ctx, behind(http::cors({.origins = {"https://x:443", "HTTP://Y:80/", "https://z:80"}})));
  const auto is_allowed = [&](const std::string& origin) {
    return server.ask(request("GET", "/", "Origin: " + origin + "\r\n")).header("access-control-allow-origin") ==
           origin;
  };
  for (const char* origin : {"https://x", "http://y", "https://z:80"}) EXPECT_TRUE(is_allowed(origin)) << origin;
  for (const char* origin : {"http://x", "https://x:8443", "https://z"}) EXPECT_FALSE(is_allowed(origin)) << origin;
}

HTTP_TEST(Middleware, TheAccessLogLeavesOutCredentialsInAQuery) {
  const CapturedLog log;
  const HttpServer server(ctx, behind(http::access_log()));
  EXPECT_EQ(server.get("/?keyword=a&access_token=b&&Api%4Bey=c=d&token&").status, 200);
  EXPECT_THAT(log.next(ctx), HasSubstr(R"("/?keyword=a&access_token=REDACTED&&Api%4Bey=REDACTED&token&")"));
}

GO_TEST(Log, JsonStaysValidAndOnOneLine) {
  const CapturedLog log;
  for (const char* given : {"{\"a\":\"del \x7f, CSI \xc2\x9b\"}", "{\n\t\"a\": [\"\\\"\",\r\n 1]\n}\n"}) {
    write_log("{}", given);
    const std::string line = log.next(ctx);
    EXPECT_EQ(line.find_first_of("\x7f\x9b\r\n"), std::string::npos) << line;
    EXPECT_EQ(must(http::parse_json<boost::json::value>(line)), must(http::parse_json<boost::json::value>(given)));
  }
  write_log("[user] {}", "a\nb");
  EXPECT_EQ(log.next(ctx), "[user] a\\x0ab");
}

}  // namespace
}  // namespace test
