// A 4xx is for what the client did. What went wrong in the server is a 5xx, and is logged.
#include <dunlin/http/test.hpp>

#include "support/http.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace test {
namespace {

constexpr std::string_view no_time = "X-Timeout-Ms: 0\r\n";

Result<http::Response> wait_for_context(http::Request& req) {
  DUNLIN_TRY(sleep(req.context(), 1h));
  return http::text("");
}

HTTP_TEST(Blame, ACallersOwnDeadlineIsA499ThatNoCacheKeeps) {
  const CapturedLog log;
  const TempFolder folder;
  folder.put("app.js", "");
  const net::Listener silent = must(net::listen(ctx, "127.0.0.1:0"));
  http::Router app;
  app.use(http::access_log()).use(http::timeout(1h)).use([](http::Request& req, http::Next next) {
    http::Response response = next(req);
    response.headers.set("Cache-Control", "max-age=3600");
    return response;
  });
  app.get("/static/{path...}", http::files(folder.path())).get("/wait", wait_for_context);
  app.get("/proxy", http::reverse_proxy(fmt::format("http://{}", silent.address())));
  app.get("/degraded", [](http::Request& req) { return http::text(wait_for_context(req) ? "all" : "some"); });
  app.get("/own", [](http::Request& req) { return http::text("", wait_for_context(req) ? 200 : 502); });
  const HttpServer server(ctx, std::move(app));

  for (const char* path : {"/static/app.js", "/wait", "/proxy", "/own"}) {
    const Reply reply = server.ask(request("GET", path, no_time));
    EXPECT_EQ(reply.status, 499) << path;
    EXPECT_EQ(reply.header("cache-control"), "no-store") << path;
    EXPECT_THAT(log.next(ctx), HasSubstr(R"("status":499)")) << path;
  }
  EXPECT_EQ(server.ask(request("GET", "/degraded", no_time)).header("cache-control"), "no-store");
  EXPECT_THAT(log.next(ctx), HasSubstr(R"("status":200)"));
  EXPECT_EQ(server.ask(request("GET", "/proxy", "X-Timeout-Ms: 5\r\n")).status, 499);
  EXPECT_THAT(log.next(ctx), HasSubstr(R"("status":499)"));
}

HTTP_TEST(Blame, ACallerCannotHideTheServersOwnFailure) {
  const CapturedLog log;
  http::Router app;
  app.get("/error", [](http::Request&) { return fail(std::errc::io_error); });
  app.get("/panic", [](http::Request&) -> http::Response { throw 1; });
  const HttpServer server(ctx, std::move(app));
  for (const char* path : {"/error", "/panic"}) {
    EXPECT_EQ(server.ask(request("GET", path, no_time)).status, 500);
    EXPECT_THAT(log.next(ctx), HasSubstr(path));
  }
}

HTTP_TEST(Blame, TheServersOwnDeadlineIsALogged504AlsoIfTheUpstreamNoticesFirst) {
  const CapturedLog log;
  const http::TestServer upstream(ctx, wait_for_context);
  http::Router app;
  app.use(http::timeout(2ms)).get("/{number}", http::reverse_proxy(upstream.url()));
  const HttpServer server(ctx, std::move(app));
  for (int i = 0; i < 10; ++i) {  // more of one error would be summarized
    EXPECT_EQ(server.ask(request("GET", fmt::format("/{}", i), "X-Timeout-Ms: 3600000\r\n")).status, 504);
    EXPECT_THAT(log.next(ctx), AllOf(HasSubstr(upstream.url()), HasSubstr("deadline exceeded")));
  }
}

HTTP_TEST(Blame, AHandlersOwnErrorIsLoggedAndIsNo4xx) {
  const CapturedLog log;
  const TempFolder folder;
  folder.put("long", "1234");
  const net::Listener silent = must(net::listen(ctx, "127.0.0.1:0"));
  http::Router app;
  app.get("/large", [&](http::Request& req) -> Result<http::Response> {
    return http::text(DUNLIN_TRY(file::read(req.context(), folder / "long", {.max_size = 3})));
  });
  app.get("/late", [&](http::Request& req) -> Result<http::Response> {
    DUNLIN_TRY(http::Client().get(req.context().with_timeout(1ms), fmt::format("http://{}", silent.address())));
    return http::text("");
  });
  app.get("/canceled", [](http::Request&) { return fail(Errc::canceled, "by the handler itself"); });
  const HttpServer server(ctx, std::move(app));

  EXPECT_EQ(server.get("/large").status, 500);
  EXPECT_THAT(log.next(ctx), HasSubstr("longer than 3 bytes"));
  EXPECT_EQ(server.get("/late").status, 504);
  EXPECT_THAT(log.next(ctx), HasSubstr(silent.address().to_string()));
  EXPECT_EQ(server.get("/canceled").status, 500);
  EXPECT_THAT(log.next(ctx), HasSubstr("by the handler itself"));
}

HTTP_TEST(Blame, A413PassesThroughTheMiddleware) {
  const CapturedLog log;
  std::atomic<int> calls = 0;
  http::Router app;
  app.use(http::access_log()).use(http::cors({.origins = {"https://app.test"}}));
  app.post("/", [&](http::Request& req) {
    ++calls;
    EXPECT_FAILS(req.body(), Errc::too_large);
    return http::text("ignored");
  });
  const HttpServer server(ctx, std::ref(app), {.max_body = 3});

  const std::string origin = "Origin: https://app.test\r\n";
  for (const std::string& bytes : {request("POST", "/", origin, "four"),
                                   request("POST", "/", origin + "Content-Length: 4\r\nExpect: 100-continue\r\n"),
                                   request("POST", "/", origin + "Transfer-Encoding: chunked\r\n") + "4\r\nfour\r\n"}) {
    EXPECT_EQ(calls, 0);  // a length that is declared keeps the handler from running
    const Reply reply = server.ask(bytes);
    EXPECT_EQ(reply.status, 413);
    EXPECT_EQ(reply.body, "the body is larger than 3 bytes\n");
    EXPECT_EQ(reply.header("access-control-allow-origin"), "https://app.test");
    EXPECT_THAT(log.next(ctx), AllOf(HasSubstr(R"("status":413)"), HasSubstr(R"("route":"/")")));
  }
  EXPECT_EQ(must(http::call_handler(ctx, app, {.method = "POST", .body = "four"}, {.max_body = 3})).status, 413);
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace test
