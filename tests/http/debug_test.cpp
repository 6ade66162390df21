#include <dunlin/detail/inspect.hpp>
#include <dunlin/http/json.hpp>
#include <dunlin/http/test.hpp>

#include <ctime>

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

}  // namespace
}  // namespace test
