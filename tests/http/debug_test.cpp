#include <dunlin/http/json.hpp>
#include <dunlin/http/test.hpp>

#include <ctime>

#include "core/internal/inspect.hpp"
#include "support/http.hpp"

namespace test {
namespace {

boost::json::value state_of(const Context& ctx, const http::Router& page) {
  return must(http::parse_json<boost::json::value>(must(http::call_handler(ctx, page, {.url = "/state"})).body));
}

double cpu_seconds_of_the_ps() {
  Duration total{};
  for (const detail::ProcessorView& each : detail::view_scheduler().processors) total += each.cpu_time;
  return std::chrono::duration<double>(total).count();
}

GO_TEST(DebugPage, WorksUnderAnyPrefix) {
  http::Router app;
  app.mount("/ops/inside:1", http::debug());
  const auto get = [&](const char* target) { return must(http::call_handler(ctx, app, {.url = target})); };
  EXPECT_EQ(get("/ops/inside:1").headers.get("Location"), "./inside:1/");
  EXPECT_THAT(get("/ops/inside:1/").body, HasSubstr(R"(src="page.js")"));
  EXPECT_EQ(get("/ops/inside:1/page.js").headers.get("Content-Type"), "text/javascript; charset=utf-8");
  EXPECT_THAT(get("/ops/inside:1/goroutines").body, HasSubstr("goroutines: 1"));
}

GO_TEST(DebugPage, CountsGoroutinesByWhatTheyWaitFor) {
  const Chan<int> never_sent;
  WaitGroup group;
  for (int i = 0; i < 300; ++i) group.go([&] { std::ignore = never_sent.recv(); });
  wait_until_others_park();
  const boost::json::value state = state_of(ctx, http::debug());
  never_sent.close();
  EXPECT_EQ(state.at("activities").at("channel receive"), 300);
  EXPECT_EQ(state.at("goroutines"), 301);
  EXPECT_EQ(state.at("processors").as_array().size(), stats().procs);
}

GO_TEST(DebugPage, APsTimeFollowsItFromThreadToThread) {
  double last = cpu_seconds_of_the_ps();
  for (int i = 0; i < 100; ++i) {
    const ThreadPin pin;  // so that a park hands the P to another thread
    sleep(1us);
    const double present = cpu_seconds_of_the_ps();
    EXPECT_GT(present, last - 0.001);
    last = present;
  }
  EXPECT_GT(last, 0);
  EXPECT_LE(last, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
}

GO_TEST(DebugPage, AnActionRunsOnlyForThePageAndShowsItsError) {
  int runs = 0;
  const auto count_and_fail = [&](const Context& /*ctx*/) -> Result<> {
    ++runs;
    return fail(Errc::full, "no room");
  };
  const http::Router page = http::debug({.actions = {{"Try", count_and_fail}}});
  EXPECT_EQ(state_of(ctx, page).at("actions").at(0), "Try");

  http::ClientRequest press{.method = "POST", .url = "/actions/0"};
  EXPECT_EQ(must(http::call_handler(ctx, page, {.method = "POST", .url = press.url})).status, 403);
  press.headers.add("X-Dunlin-Action", "1");
  const http::Reply reply = must(http::call_handler(ctx, page, std::move(press)));
  EXPECT_EQ(reply.status, 503);
  EXPECT_THAT(reply.body, HasSubstr("no room"));
  EXPECT_EQ(runs, 1);
  EXPECT_THROW(std::ignore = http::debug({.actions = {{"Nothing", nullptr}}}), std::invalid_argument);
}

HTTP_TEST(DebugPage, IsNotServedUnderANameThatAnotherSiteCouldOwn) {
  int runs = 0;
  const auto count = [&](const Context& /*ctx*/) -> Result<> {
    ++runs;
    return {};
  };
  http::Router admin = http::admin({.debug = {.actions = {{"Count", count}}, .hosts = {"Ops.Example.test"}}});
  admin.get("/readyz", http::readiness(ctx));
  const HttpServer server(ctx, std::move(admin));
  const auto status = [&](std::string_view method, std::string_view path, const std::string& host) {
    if (!speaks_http2) {
      return server.ask(fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nX-Dunlin-Action: 1\r\n\r\n", method, path, host))
          .status;
    }
    RawClient raw = server.connect();
    Http2Client client(ctx, raw.conn);
    const Fields fields = {{":method", std::string(method)},
                           {":scheme", "http"},
                           {":path", std::string(path)},
                           {":authority", host},
                           {"x-dunlin-action", "1"}};
    return client.read(client.open(fields)).status;
  };

  for (const char* host : {"rebound.test:9090", "127.0.0.1.rebound.test", "localhost.rebound.test", "example.test"}) {
    for (const char* path : {"/debug", "/debug/", "/debug/goroutines", "/debug/state"}) {
      EXPECT_EQ(status("GET", path, host), 403) << host << path;
    }
    EXPECT_EQ(status("POST", "/debug/actions/0", host), 403);
    for (const char* path : {"/metrics", "/readyz"}) EXPECT_EQ(status("GET", path, host), 200);
  }
  EXPECT_EQ(runs, 0);
  for (const char* host : {"127.0.0.1:9090", "192.0.2.1", "[::1]:9090", "LocalHost:1", "ops.example.test.:443"}) {
    EXPECT_EQ(status("POST", "/debug/actions/0", host), 204) << host;
  }
}

HTTP_TEST(DebugPage, IsKeptFromOtherSitesBehindCorsAndBehindAProxy) {
  http::Router app;
  app.use(http::cors({.origins = {"*"}})).mount("/", http::debug({.hosts = {"test", "ops.test"}}));
  const HttpServer server(ctx, std::move(app));
  const auto status = [&](std::string_view headers) { return server.ask(request("GET", "/", headers)).status; };
  EXPECT_EQ(status("Origin: https://other.test\r\n"), 403);
  EXPECT_EQ(status("X-Forwarded-Host: rebound.test\r\n"), 403);
  EXPECT_EQ(status("X-Forwarded-Host: ops.test\r\nOrigin: http://ops.test\r\n"), 200);
  EXPECT_EQ(status("Sec-Fetch-Site: cross-site\r\nSec-Fetch-Mode: navigate\r\n"), 200);
}

}  // namespace
}  // namespace test
