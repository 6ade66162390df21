#include <dunlin/http/test.hpp>

#include "support/http.hpp"

namespace test {
namespace {

Result<http::Response> count_body(http::Request& req) {
  return http::text(std::to_string(DUNLIN_TRY(req.body()).size()));
}

HTTP_TEST(RouteOptions, EachRouteHasItsOwnBodyLimit) {
  http::Router group;
  group.post("/inherits", count_body).post("/own", http::RouteOptions{.max_body = 5}, count_body);
  http::Router app;
  app.post("/usual", count_body).post("/large", http::RouteOptions{.max_body = 1000}, count_body);
  http::Router nested;
  nested.post("/nested", http::RouteOptions{.max_body = 1000}, count_body);
  app.post("/nested", http::RouteOptions{.max_body = 50}, std::move(nested));
  app.group("/group", std::move(group), {.max_body = 100});
  const HttpServer server(ctx, std::move(app), {.max_body = 10});

  for (const auto& [path, most] : std::map<std::string, std::size_t>{
           {"/usual", 10}, {"/nested", 50}, {"/large", 1000}, {"/group/inherits", 100}, {"/group/own", 5}}) {
    for (const std::size_t size : {most, most + 1}) {
      const std::string body(size, 'x');
      const std::string chunks = fmt::format("{:x}\r\n{}\r\n0\r\n\r\n", size, body);
      const int expected = size == most ? 200 : 413;
      EXPECT_EQ(server.ask(request("POST", path, "", body)).status, expected) << path;
      EXPECT_EQ(server.ask(request("POST", path, "Transfer-Encoding: chunked\r\n") + chunks).status, expected) << path;
    }
  }
}

GO_TEST(RouteOptions, ALimitEndsWithItsRequestAndReachesMiddleware) {
  http::Router app;
  app.use([](http::Request& req, http::Next next) -> Result<http::Response> {
    DUNLIN_TRY(req.body());
    return next(req);
  });
  app.post("/usual", count_body).post("/large", http::RouteOptions{.max_body = 20}, count_body);
  const std::string body(20, 'x');
  EXPECT_EQ(
      must(http::call_handler(ctx, app, {.method = "POST", .url = "/large", .body = body}, {.max_body = 10})).body,
      "20");
  const HttpServer server(ctx, std::move(app), {.max_body = 10});
  RawClient client = server.connect();
  EXPECT_EQ(client.ask(request("POST", "/large", "", body)).body, "20");
  EXPECT_EQ(client.ask(request("POST", "/usual", "", body)).status, 413);
}

HTTP_TEST(RouteOptions, ARouteHasItsOwnBodyTimeout) {
  http::Router app;
  app.post("/", http::RouteOptions{.body_timeout = 1ms}, count_body);
  const HttpServer server(ctx, std::move(app), {.body_timeout = Duration::max()});
  EXPECT_EQ(server.ask(request("POST", "/", "Content-Length: 5\r\n")).status, 408);
}

DUNLIN_TEST(RouteOptions, ARoutesTimeoutStandsInForTheMiddlewares, .fake_clock = true) {
  const auto time_left = [](http::Request& req) {
    return http::text(std::to_string((*req.context().deadline() - now()) / 1s));
  };
  http::Router app;
  app.use(http::timeout(5s)).get("/usual", time_left);
  app.get("/long", http::RouteOptions{.timeout = 60s}, time_left)
      .get("/short", http::RouteOptions{.timeout = 1s}, time_left);
  app.get("/own", http::RouteOptions{.timeout = 60s}, http::timeout(2s), time_left);
  const auto seconds_for = [&](const char* url) {
    return must(http::call_handler(ctx.without_cancel(), app, {.url = url})).body;
  };
  EXPECT_EQ(seconds_for("/usual"), "5");
  EXPECT_EQ(seconds_for("/long"), "60");
  EXPECT_EQ(seconds_for("/short"), "1");
  EXPECT_EQ(seconds_for("/own"), "2");
  EXPECT_THROW(app.get("/none", http::RouteOptions{.timeout = 0s}, time_left), std::invalid_argument);
}

TEST(RouteOptionsUnit, RoutesAreListedWithTheirPrefixesAndOptions) {
  http::Router inner;
  inner.any("/{id}", count_body);
  http::Router app;
  app.post("/a", count_body).mount("/b", std::move(inner), {.max_body = 7});
  std::string listed;
  for (const http::RouteInfo& route : app.routes())
    listed += fmt::format("{} {} {};", route.method, route.pattern, route.options.max_body.value_or(0));
  EXPECT_EQ(listed, "POST /a 0;* /b/{id} 7;");
}

}  // namespace
}  // namespace test
