#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

http::Response show_route(http::Request& req) {
  return http::text(fmt::format("{} [{}|{}]", req.route(), req.param("id"), req.param("rest")));
}

/// Middleware that wraps the body in its name.
auto wrap_in(std::string_view name) {
  return [name](http::Request& req, http::Next next) {
    http::Response response = next(req);
    response.body = fmt::format("{}({} {})", name, response.status, response.body);
    return response;
  };
}

HTTP_TEST(Router, TheMostSpecificRouteWinsInAnyOrder) {
  std::array<std::string_view, 4> patterns = {"/a/b/c", "/a/{id}", "/a/{id}/d", "/a/{rest...}"};
  do {
    http::Router app;
    for (const std::string_view pattern : patterns) app.get(pattern, show_route);
    const HttpServer server(ctx, std::move(app));
    RawClient client = server.connect();
    EXPECT_EQ(client.get("/a/%62/c").body, "/a/b/c [|]");
    EXPECT_EQ(client.get("/a/b").body, "/a/{id} [b|]");
    EXPECT_EQ(client.get("/a/b/d").body, "/a/{id}/d [b|]");
    EXPECT_EQ(client.get("/a/x%2Fy?q").body, "/a/{id} [x/y|]");
    EXPECT_EQ(client.get("/a/b/c/e%20f").body, "/a/{rest...} [|b/c/e f]");
    EXPECT_EQ(client.get("/a/").body, "/a/{rest...} [|]");
    EXPECT_EQ(client.ask(request("GET", "/a", "Connection: close\r\n")).status, 404);
  } while (std::ranges::next_permutation(patterns).found);
}

HTTP_TEST(Router, AWrongMethodGets405WithAllow) {
  http::Router app;
  app.get("/notes/{id}", show_route).del("/notes/{id}", show_route).post("/notes/new", show_route);
  app.any("/any", show_route);
  const HttpServer server(ctx, std::move(app));
  RawClient client = server.connect();
  const Reply refused = client.ask(request("PUT", "/notes/new"));
  EXPECT_EQ(refused.status, 405);
  EXPECT_EQ(refused.header("allow"), "DELETE, GET, HEAD, OPTIONS, POST");
  EXPECT_EQ(client.ask(request("OPTIONS", "/notes/1")).header("allow"), "DELETE, GET, HEAD, OPTIONS");
  EXPECT_EQ(client.get("/notes/new").body, "/notes/{id} [new|]");
  EXPECT_EQ(client.ask(request("PATCH", "/any")).status, 200);
  EXPECT_EQ(must(client.send(request("HEAD", "/notes/1")).read_head()).status, 200);
}

HTTP_TEST(Router, MiddlewareNestsAndSeesEveryOutcome) {
  http::Router api;
  api.use(wrap_in("api")).get("/{id}", show_route);
  http::Router app;
  app.use(wrap_in("outer")).use(wrap_in("inner")).mount("/api", std::move(api));
  app.get("/full", [](http::Request&) -> Result<http::Response> { return fail(Errc::full); });
  app.get("/panic", [](http::Request&) -> http::Response { throw 1; });
  const HttpServer server(ctx, std::move(app));
  RawClient client = server.connect();
  EXPECT_EQ(client.get("/api/7").body, "outer(200 inner(200 api(200 /api/{id} [7|])))");
  EXPECT_THAT(client.get("/api/7/8").body, StartsWith("outer(404 inner(404 api(404 "));
  EXPECT_THAT(client.get("/nowhere").body, StartsWith("outer(404 inner(404 Not"));
  EXPECT_THAT(client.get("/full").body, StartsWith("outer(503 inner(503 "));
  stderr_of([&] { EXPECT_THAT(client.get("/panic").body, StartsWith("outer(500 inner(500 ")); });
  EXPECT_EQ(stats().panics, 1);
}

HTTP_TEST(Router, MiddlewareCanRefuseOrChangeTheContext) {
  static const Key<std::string> caller{"user"};
  http::Router app;
  app.use([](http::Request& req, http::Next next) -> Result<http::Response> {
    const auto name = req.headers().get("X-User");
    if (!name) return http::fail(401);
    req.set_context(req.context().with_value(caller, std::string(*name)));
    return next(req);
  });
  app.get("/", [](http::Request& req) { return http::text(*req.context().value(caller)); });
  const HttpServer server(ctx, std::move(app));
  EXPECT_EQ(server.get("/").status, 401);
  EXPECT_EQ(server.ask(request("GET", "/", "X-User: ann\r\n")).body, "ann");
}

TEST(RouterUnit, ABadOrRepeatedPatternPanics) {
  http::Router app;
  app.get("/a/{id}", show_route);
  for (const char* pattern : {"", "a", "/{}", "/x{id}", "/{rest...}/b", "/{id}/{id}", "/a/{other}", "/b?c", "/../b"}) {
    EXPECT_THROW(app.get(pattern, show_route), std::invalid_argument) << pattern;
  }
}

TEST(RouterUnit, AMethodThatNoRequestCanHavePanics) {
  http::Router app;
  for (const char* method : {"VERSION-CONTROL", "get", "CONNECT", "", "GET /", "DESCRIBE"}) {
    EXPECT_THROW(app.handle(method, "/", show_route), std::invalid_argument) << method;
  }
  for (const char* method : {"PROPFIND", "M-SEARCH", "QUERY", "TRACE"}) {
    EXPECT_NO_THROW(app.handle(method, "/", show_route)) << method;
  }
}

HTTP_TEST(Router, APatternMayBeWrittenEncoded) {
  http::Router app;
  app.get("/a%20b", show_route);
  EXPECT_EQ(HttpServer(ctx, std::move(app)).get("/a%20b").status, 200);
}

HTTP_TEST(Router, AGroupsAndARoutesMiddlewareAreForThoseRoutesAlone) {
  http::Router inner;
  inner.use(wrap_in("mount")).get("/x", wrap_in("one"), wrap_in("two"), show_route);
  http::Router group;
  group.use(wrap_in("group")).get("/{id}", show_route).mount("/in", std::move(inner));
  http::Router app;
  app.use(wrap_in("app")).group("/api", std::move(group)).get("/api/open", show_route);
  const HttpServer server(ctx, std::move(app));

  EXPECT_EQ(server.get("/api/7").body, "app(200 group(200 /api/{id} [7|]))");
  EXPECT_EQ(server.get("/api/open").body, "app(200 /api/open [|])");
  EXPECT_EQ(server.get("/api/in/x").body, "app(200 group(200 mount(200 one(200 two(200 /api/in/x [|])))))");
  EXPECT_THAT(server.get("/api/7/8").body, StartsWith("app(404 Not"));
}

HTTP_TEST(Router, APreflightMeetsTheMiddlewareOfTheRouteThatItAsksAbout) {
  http::Router app;
  app.put("/", http::cors({.origins = {"*"}}), show_route).del("/", show_route).any("/{rest...}", show_route);
  const HttpServer server(ctx, std::move(app));
  const auto allowed_for = [&](std::string_view method) {
    const std::string headers = fmt::format("Origin: https://a.test\r\nAccess-Control-Request-Method: {}\r\n", method);
    return server.ask(request("OPTIONS", "/", headers)).header("access-control-allow-origin");
  };
  EXPECT_EQ(allowed_for("PUT"), "*");
  EXPECT_EQ(allowed_for("DELETE"), "");
}

HTTP_TEST(Router, APreflightThatMiddlewareLeavesAloneReachesACatchAll) {
  http::Router app;
  app.post("/upload", http::request_id(), show_route);
  app.any("/{rest...}", [](http::Request&) { return http::text("the upstream's answer"); });
  const HttpServer server(ctx, std::move(app));
  EXPECT_EQ(server.ask(request("OPTIONS", "/upload", "Access-Control-Request-Method: POST\r\n")).body,
            "the upstream's answer");
}

HTTP_TEST(Router, AsAHandlerItKeepsTheOuterParametersAndLabel) {
  http::Router inner;
  inner.get("/{a}/{b}/items/{id}", [](http::Request& req) {
    return http::text(fmt::format("{} {} {}", req.route(), req.param("tenant"), req.param("id")));
  });
  inner.get("/{all...}",
            [](http::Request& req) { return http::text(fmt::format("{} {}", req.route(), req.param("all"))); });
  http::Router app;
  app.use([](http::Request& req, http::Next next) {
    http::Response response = next(req);
    response.headers.add("After", fmt::format("{} {}", req.param("tenant"), req.param("id")));
    return response;
  });
  app.any("/{id}/{tenant}/{rest...}", std::move(inner));
  const HttpServer server(ctx, std::move(app));

  const Reply reply = server.get("/t/ann/items/7");
  EXPECT_EQ(reply.body, "/{id}/{tenant}/items/{id} ann 7");
  EXPECT_EQ(reply.header("after"), "ann t");
  EXPECT_EQ(server.get("/t/ann/else").body, "/{id}/{tenant}/{rest...} t/ann/else");
}

}  // namespace
}  // namespace test
