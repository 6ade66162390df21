#include <dunlin/http/test.hpp>

#include "support/http.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace test {
namespace {

HTTP_TEST(Admin, MetricsAreLabelledByRouteAndNeverByPath) {
  http::Router app = http::admin({.debug = {.hosts = {"test"}}});
  app.get("/users/{id}", describe_request);
  const HttpServer server(ctx, std::move(app));
  RawClient client = server.connect();
  for (const char* path : {"/users/4711", "/4711"}) client.get(path);
  EXPECT_THAT(
      client.get("/metrics").body,
      AllOf(HasSubstr(R"(dunlin_http_requests_total{method="GET",route="/users/{id}",status="200"})"),
            HasSubstr("dunlin_http_connections 1\n"), HasSubstr("dunlin_goroutines "), Not(HasSubstr("/4711"))));
  EXPECT_THAT(client.get("/debug/goroutines").body, HasSubstr("http.cpp"));
}

HTTP_TEST(Admin, ReadinessFailsWhileTheServerStillAnswers) {
  const CancelContext serving = ctx.with_cancel();
  const HttpServer probe(ctx, http::readiness(serving));
  EXPECT_EQ(probe.get("/").status, 200);
  serving.cancel();
  EXPECT_EQ(probe.get("/").status, 503);
}

GO_TEST(LogSink, TakesTheMessagesAndOneThatThrowsLosesNone) {
  const auto throwing = [](http::Request&) -> http::Response { throw std::runtime_error("on purpose"); };
  const auto provoke = [&] { EXPECT_EQ(must(http::call_handler(ctx, throwing, {.url = "/"})).status, 500); };
  const CapturedLog log;
  EXPECT_THAT(stderr_of(provoke), Not(HasSubstr("on purpose")));
  EXPECT_THAT(log.next(ctx), HasSubstr("on purpose"));
  set_log_sink([](const LogEntry& /*entry*/) { throw std::runtime_error("the sink is broken"); });
  EXPECT_THAT(stderr_of(provoke), HasSubstr("on purpose"));
}

}  // namespace
}  // namespace test
