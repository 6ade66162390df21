// A mount's middleware cannot be passed by, whatever else answers under its prefix and however the path is spelled.
#include <dunlin/http/test.hpp>

#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

Result<http::Response> require_key(http::Request& req, http::Next next) {
  if (!req.headers().contains("Key")) return http::fail(401);
  return next(req);
}

http::Response show_target(http::Request& req) {
  return http::text(req.target());
}

http::Router guarded() {
  http::Router router;
  router.use(require_key).get("/own", show_target);
  return router;
}

/// Paths that a file system, or some server, takes for /static/private/s.
constexpr auto disguises = std::to_array<std::string_view>({
    "/static/private/s",
    "/static//private/s",
    "/static///private//s",
    "/static/./private/s",
    "/static/%2e/private/s",
    "/static/private%2Fs",
    "/static/%2fprivate/s",
    "/static/.%2Fprivate%2fs",
    "/static/%70rivate/s",
    "/static/private\\s",
    "/static/private%5Cs",
    "/static/private;a=b/s",
    "/static/;a%2Fb/private/s",
    "/static/PRIVATE/s",
});

HTTP_TEST(Guard, RunsWhicheverRouteAnswers) {
  http::Router app;
  app.get("/admin/before", show_target).mount("/admin", guarded());
  app.get("/admin/users", show_target).post("/{a}/{b}", show_target).any("/{rest...}", show_target);
  const HttpServer server(ctx, std::move(app));

  for (const char* path : {"/admin", "/admin/", "/admin/own", "/admin/before", "/admin/users", "/admin/a/b"}) {
    for (const char* method : {"GET", "POST", "OPTIONS"}) {
      EXPECT_EQ(server.ask(request(method, path)).status, 401) << method << " " << path;
      EXPECT_EQ(server.ask(request(method, path, "Key: 1\r\n")).body, path) << method;
    }
  }
  for (const char* path : {"/", "/administrator", "/x/admin"}) EXPECT_EQ(server.get(path).body, path);
}

HTTP_TEST(Guard, OfARouteIsNotPassedByWayOfACatchAll) {
  http::Router app;
  app.get("/item/{id}", require_key, show_target).get("/private/{p...}", require_key, show_target);
  app.get("/{user}", require_key, show_target).any("/{rest...}", show_target);
  const HttpServer server(ctx, std::move(app));
  EXPECT_EQ(server.get("/item/%2Fa%2Fb").status, 404);
  for (const char* path : {"//item/%2Fa%2Fb", "/item/1/", "/ITEM/1", "/PRIVATE/s"})
    EXPECT_EQ(server.get(path).status, 400) << path;
  for (const char* path : {"/docs/", "/Other/Page"}) EXPECT_EQ(server.get(path).body, path);
}

HTTP_TEST(Guard, RunsOnceAndOutsideThoseOfLongerPrefixes) {
  const auto marking = [](std::string mark) {
    http::Router router;
    router.use([mark = std::move(mark)](http::Request& req, http::Next next) {
      http::Response response = next(req);
      response.body = mark + response.body;
      return response;
    });
    return router;
  };
  http::Router outer = marking("a");
  outer.mount("/b", marking("b")).get("/b/c/d", show_target);
  http::Router app;
  app.mount("/a/b/c", marking("c")).mount("/a", std::move(outer)).mount("/", marking("0"));
  EXPECT_EQ(HttpServer(ctx, std::move(app)).get("/a/b/c/d").body, "0abc/a/b/c/d");
}

HTTP_TEST(Guard, HoldsForFilesUnderAnySpelling) {
  const TempFolder folder;
  folder.put("private/s", "secret");
  folder.put("open", "public");
  http::Router app;
  app.mount("/static/private", guarded()).get("/static/{path...}", http::files(folder.path()));
  const HttpServer server(ctx, std::move(app));

  for (const std::string_view path : disguises) EXPECT_EQ(server.get(path).status, 401) << path;
  EXPECT_EQ(server.ask(request("GET", "/static//private/s", "Key: 1\r\n")).body, "secret");
  EXPECT_EQ(server.get("/static//open").body, "public");
}

HTTP_TEST(Guard, HoldsForAnUpstreamAndLeavesTargetsAsTheyWereSent) {
  const http::TestServer upstream(ctx, show_target);
  http::Router app;
  app.mount("/static/private", guarded()).any("/{rest...}", http::reverse_proxy(upstream.url()));
  const HttpServer server(ctx, std::move(app));

  for (const std::string_view path : disguises) {
    EXPECT_EQ(server.get(path).status, 401) << path;
    EXPECT_EQ(server.ask(request("GET", path, "Key: 1\r\n")).body, path);
  }
  for (const char* path : {"//static/private/s", "/static%2Fprivate"}) EXPECT_EQ(server.get(path).status, 401) << path;
  for (const char* path : {"/a//b/./c%2Fd;e?f=//..", "/static/privateer", "/a..b/...", "/x/static/private"}) {
    EXPECT_EQ(server.get(path).body, path);
  }
}

HTTP_TEST(Guard, SeesTheParametersOfItsOwnPrefix) {
  http::Router tenant;
  tenant.use([](http::Request& req, http::Next next) {
    const std::string before(req.param("tenant"));
    http::Response response = next(req);
    response.body = fmt::format("{} {} {}", before, response.body, req.param("tenant"));
    return response;
  });
  const auto show = [](http::Request& req) { return http::text(fmt::format("[{}]", req.param("tenant"))); };
  tenant.get("/own", show);
  http::Router app;
  app.mount("/t/{tenant}", std::move(tenant)).get("/t/{other}/x/{tenant}", show).get("/{rest...}", show);
  const HttpServer server(ctx, std::move(app));

  EXPECT_EQ(server.get("/t/a%2Fb/own").body, "a/b [a/b] a/b");
  EXPECT_EQ(server.get("/t/ann/x/bob").body, "ann [bob] ann");
  EXPECT_EQ(server.get("/t/ann/else").body, "ann [] ann");
  EXPECT_EQ(server.get("/t//ann/else").body, "ann [] ann");
  EXPECT_EQ(server.get("/t/ann%2Fbob/else").status, 400);  // the tenant would depend on who reads {rest...}
}

HTTP_TEST(Guard, NoParameterLeadsOutOfAFolder) {
  http::Router app;
  app.get("/files/{path...}", [](http::Request& req) { return http::text(req.param("path")); });
  app.get("/item/{id}", [](http::Request& req) { return http::text(req.param("id")); });
  const HttpServer server(ctx, std::move(app));

  for (const char* path : {"/files/../../etc/passwd", "/files/a/%2e%2E/b", "/files/..%2Fa", "/files/a\\..\\b",
                           "/files/..;/a", "/files/a/..", "/item/..", "/item/..%2F..%2Fetc"}) {
    const Reply reply = server.get(path);
    EXPECT_EQ(reply.status, 404) << path;
    EXPECT_THAT(reply.body, HasSubstr("\"..\"")) << path;
  }
  EXPECT_EQ(server.get("/files//etc/passwd").body, "etc/passwd");
  EXPECT_EQ(server.get("/files/%2Fetc/passwd").body, "etc/passwd");
  EXPECT_EQ(server.get("/files/https://a/b..c").body, "https://a/b..c");
  EXPECT_EQ(server.get("/item/%2Fetc%2Fpasswd").status, 404);
  EXPECT_EQ(server.get("/item/a%2Fb").body, "a/b");
}

TEST(GuardUnit, TwoRoutersAtOnePrefixAreRefusedIfEitherHasMiddleware) {
  const auto open = [](const char* pattern) {
    http::Router router;
    router.get(pattern, show_target);
    return router;
  };
  const auto is_refused =
      testing::ThrowsMessage<std::invalid_argument>(AllOf(HasSubstr("group()"), HasSubstr("mount()")));
  EXPECT_THAT([&] { http::Router().mount("/api", open("/a")).mount("/api/", guarded()); }, is_refused);
  EXPECT_THAT([&] { http::Router().mount("/{a}", guarded()).mount("/{b}", open("/a")); }, is_refused);
  EXPECT_NO_THROW(http::Router().mount("/api", open("/a")).mount("/api", open("/b")));
}

HTTP_TEST(Guard, HoldsWhenTheRouterAndTheFileSystemEachReadAPart) {
  const TempFolder folder;
  folder.put("private/s", "secret");
  http::Router app;
  app.mount("/{lang}/static/private", guarded()).get("/{lang}/static/{path...}", http::files(folder.path()));
  const HttpServer server(ctx, std::move(app));
  for (const char* path : {"/en/static//private/s", "/./static//private/s", "/x%2Fy/static/private%2Fs"}) {
    EXPECT_EQ(server.get(path).status, 401) << path;
  }
}

HTTP_TEST(Guard, AnUpstreamGetsNoPathWhoseApprovedParameterItCouldReadOtherwise) {
  const http::TestServer upstream(ctx, show_target);
  http::Router org;
  org.use([](http::Request& req, http::Next next) {
    return req.param("org") == "closed" ? require_key(req, next) : next(req);
  });
  org.any("/{rest...}", http::reverse_proxy(upstream.url()));
  const HttpServer server(ctx, std::move(http::Router().mount("/{org}", std::move(org))));
  EXPECT_EQ(server.get("/closed/s").status, 401);
  for (const char* path : {"/./closed/s", "/closed;x/s", "/closed%2Fs/"})
    EXPECT_EQ(server.get(path).status, 400) << path;
  EXPECT_EQ(server.get("/open//a%2Fb").body, "/open//a%2Fb");
}

HTTP_TEST(Guard, ACatchAllIsNoWayRoundARoutesOwnMiddleware) {
  const TempFolder folder;
  folder.put("private/index.html", "secret");
  folder.put("open", "public");
  http::Router app;
  app.get("/{path...}", http::files(folder.path()));
  app.get("/private/{path...}", require_key, http::files(folder / "private"));
  const HttpServer server(ctx, std::move(app));
  EXPECT_EQ(server.get("/private/index.html").status, 401);
  for (const char* path : {"//private/", "/./private/index.html", "/private%2Findex.html"}) {
    EXPECT_EQ(server.get(path).status, 400) << path;
  }
  EXPECT_EQ(server.get("//open").body, "public");
}

HTTP_TEST(Guard, OneInsideAGroupAlwaysHasTheGroupsMiddlewareOutsideIt) {
  std::atomic<int> runs = 0;
  http::Router group;
  group.use([&](http::Request& req, http::Next next) {
    ++runs;
    req.headers().remove("Key");
    return next(req);
  });
  group.mount("/admin", guarded());
  http::Router app;
  app.group("/g", std::move(group)).get("/g/admin/beside", show_target);
  const HttpServer server(ctx, std::move(app));
  for (const char* path : {"/g/admin/own", "/g/admin/beside"}) {
    EXPECT_EQ(server.ask(request("GET", path, "Key: forged\r\n")).status, 401) << path;
  }
  EXPECT_EQ(runs, 2);
}

}  // namespace
}  // namespace test
