// Typed endpoints, their document, and the bodies that they and plain handlers take.

#include <dunlin/api.hpp>
#include <dunlin/http/test.hpp>

#include "support/deflate.hpp"
#include "support/go_test.hpp"

namespace test::endpoints {
namespace {

struct Part {
  std::string name;
  int count = 1;
  std::optional<std::vector<Part>> parts;
};
DUNLIN_STRUCT(Part, (name, length(1, 5)), (count, defaulted, range(1, 9)), parts)

struct Build {
  int id = 0;
  bool dry = false;
  std::vector<int> only;
  std::optional<WallTime> since;
  std::optional<std::string> tenant;
  std::optional<std::string> session;
  std::vector<Part> parts;
};
DUNLIN_STRUCT(Build, (id, at_least(1)), (dry, from_query, defaulted), (only, from_query, each(range(1, 5))),
              (since, from_query), (tenant, from_header("X-Tenant"), length(1, 3)), (session, from_cookie("sid")),
              parts)

struct Replace {
  std::string shop;
  std::vector<int> numbers;
  std::optional<std::string> why;
};
DUNLIN_STRUCT(Replace, shop, (numbers, from_body, length(1)), why)

struct Malformed {
  std::string text;
};
DUNLIN_STRUCT(Malformed, (text, pattern("(")))

http::Router typed_app() {
  http::Router shop;
  shop.put("/numbers", http::endpoint([](Replace given) { return given; }));
  http::Router app;
  app.post("/builds/{id}",
           http::endpoint({.status = 201}, [](http::Request&, const Build& given, const Context&) { return given; }));
  app.post("/parts", http::endpoint({.strict = true}, [](const std::vector<Part>& parts) { return parts.size(); }));
  app.get("/parts", http::endpoint([](const Part& part) -> Result<Part> {
            if (part.count == 4) return http::fail(404, "no such part");
            if (part.count == 5) return fail(Errc::full, "a detail that is not for clients");
            return part;
          }));
  app.post("/ping", http::endpoint([] {}));
  app.get("/plain", [](http::Request&) { return http::text("plain"); });
  shop.use(http::api_key({.keys = {{"me", "key"}}}));
  app.mount("/shops/{shop}", std::move(shop));
  return app;
}

http::Reply ask(const Context& ctx, http::ClientRequest request) {
  return must(http::call_handler(ctx, typed_app(), std::move(request)));
}

std::vector<std::string> bad_fields(const http::Reply& reply) {
  EXPECT_EQ(reply.status, 400);
  EXPECT_EQ(reply.headers.get("Content-Type"), "application/problem+json");
  std::vector<std::string> all;
  const auto problem = must(http::parse_json<boost::json::value>(reply.body));
  for (const auto& each : problem.at("errors").as_array())
    all.push_back(fmt::format("{} {}", each.at("in").as_string().c_str(), each.at("field").as_string().c_str()));
  return all;
}

GO_TEST(Endpoint, FillsItsInputFromEveryPartOfTheRequest) {
  const http::Reply reply = ask(ctx, {"POST",
                                      "/builds/+07?dry=Yes&only=1,2&only%5B%5D=3&since=2030-01-01T01:00:00+01:00&x=1",
                                      {{"x-tenant", "t"}, {"Cookie", "a=1; sid=s"}},
                                      R"({"id":9,"tenant":"evil","parts":[{"name":"a"}]})"});
  EXPECT_EQ(reply.status, 201);
  EXPECT_EQ(reply.body,
            R"({"id":7,"dry":true,"only":[1,2,3],"since":"2030-01-01T00:00:00Z","tenant":"t","session":"s",)"
            R"("parts":[{"name":"a","count":1,"parts":null}]})");
  EXPECT_EQ(ask(ctx, {.url = "/parts?name=%22%5C&count="}).body, R"({"name":"\"\\","count":1,"parts":null})");
  EXPECT_EQ(ask(ctx, {"PUT", "/shops/a%20b/numbers?why=x", {{"X-API-Key", "key"}}, "[1]"}).body,
            R"({"shop":"a b","numbers":[1],"why":"x"})");
  EXPECT_EQ(ask(ctx, {"POST", "/ping"}).status, 204);
  EXPECT_EQ(ask(ctx, {.url = "/plain"}).body, "plain");
}

GO_TEST(Endpoint, ListsEveryBadFieldByItsPath) {
  const http::Reply reply = ask(ctx, {"POST",
                                      "/builds/0?dry=perhaps&only=x,1,6",
                                      {{"X-Tenant", "long"}},
                                      R"({"parts":[{"name":{"a":[1]},"count":0},7,{"parts":[{"name":""}]}]})"});
  EXPECT_THAT(bad_fields(reply), ElementsAre("path id", "query dry", "query only[0]", "query only[2]",
                                             "header X-Tenant", "body parts[0].name", "body parts[0].count",
                                             "body parts[1]", "body parts[2].parts[0].name", "body parts[2].name"));
  EXPECT_THAT(reply.body, HasSubstr(R"("pointer":"/parts/2/parts/0/name")"));
  EXPECT_THAT(bad_fields(ask(ctx, {"POST", "/builds/1"})), ElementsAre("body parts"));
  EXPECT_THAT(bad_fields(ask(ctx, {"POST", "/builds/x", {}, "{"})), ElementsAre("path id", "body "));
  EXPECT_THAT(bad_fields(ask(ctx, {.url = "/parts?name=%FF&count=1%2C%22a%22%3A2"})),
              ElementsAre("query name", "query count"));
  EXPECT_THAT(bad_fields(ask(ctx, {"POST", "/parts", {}, R"([{"name":"a","x":1,"y":2}])"})),
              ElementsAre("body [0].x", "body [0].y"));
  EXPECT_EQ(bad_fields(ask(ctx, {"POST", "/parts", {}, http::json(std::vector<int>(10'000)).body})).size(), 100);
}

GO_TEST(Endpoint, AnErrorIsAProblemThatShowsOnlyWhatWasMeantForTheClient) {
  EXPECT_EQ(ask(ctx, {.url = "/parts?name=a&count=4"}).body,
            R"({"title":"Not Found","status":404,"detail":"no such part"})");
  const http::Reply busy = ask(ctx, {.url = "/parts?name=a&count=5"});
  EXPECT_EQ(busy.status, 503);
  EXPECT_TRUE(busy.headers.contains("Retry-After"));
  EXPECT_THAT(busy.body, Not(HasSubstr("not for clients")));
  EXPECT_EQ(ask(ctx, {"POST", "/ping", {{"Sec-Fetch-Site", "cross-site"}}}).status, 415);
}

TEST(EndpointUnit, AMalformedRulePanicsWhenTheRouteIsMade) {
  EXPECT_THROW(std::ignore = http::endpoint([](const Malformed&) {}), std::invalid_argument);
}

TEST(EndpointUnit, TheDocumentHasWhatWasDeclared) {
  const auto document = must(http::parse_json<boost::json::value>(http::openapi_document(typed_app())));
  const auto at = [&](std::string_view pointer) { return http::json(document.at_pointer(pointer)).body; };
  EXPECT_EQ(at("/components/schemas/PartInput/properties/count"),
            R"({"type":"integer","format":"int32","minimum":1,"maximum":9,"default":1})");
  EXPECT_EQ(at("/components/schemas/PartInput/required"), R"(["name"])");
  EXPECT_EQ(at("/components/schemas/Part/required"), R"(["name","count","parts"])");
  EXPECT_EQ(
      at("/paths/~1builds~1{id}/post/parameters/4"),
      R"({"name":"X-Tenant","in":"header","required":false,"schema":{"type":"string","minLength":1,"maxLength":3}})");
  EXPECT_EQ(at("/paths/~1builds~1{id}/post/requestBody/content/application~1json/schema/required"), R"(["parts"])");
  EXPECT_EQ(at("/paths/~1shops~1{shop}~1numbers/put/security"), R"([{"headerXAPIKey":[]}])");
  EXPECT_EQ(at("/paths/~1shops~1{shop}~1numbers/put/parameters/0/in"), R"("path")");
  EXPECT_THAT(at("/paths/~1parts"), Not(HasSubstr("security")));
  EXPECT_THAT(at("/paths"), Not(HasSubstr("/plain\":{\"get")));
}

GO_TEST(CompressedBody, IsReadWithinTheLimitAfterInflating) {
  const auto show = [](http::Request& req) -> Result<http::Response> {
    if (req.path() == "/json") return http::text(DUNLIN_TRY(http::read_json<std::string>(req)));
    if (req.path() == "/form") return http::text(DUNLIN_TRY(http::read_form(req)).encode());
    http::Multipart parts = DUNLIN_TRY(http::read_multipart(req));
    DUNLIN_TRY(parts.next(req.context()));
    return http::text(DUNLIN_TRY(parts.read_all(req.context())));
  };
  const auto post = [&](std::string url, std::string_view coding, std::string body) {
    return must(http::call_handler(ctx, show,
                                   {"POST",
                                    std::move(url),
                                    {{"Content-Encoding", coding}, {"Content-Type", "multipart/form-data; boundary=b"}},
                                    std::move(body)},
                                   {.max_body = 100'002}));
  };
  for (const std::size_t size : {1U, 16382U, 16383U, 100'000U}) {
    const std::string text(size, 'x');
    EXPECT_EQ(post("/json", "GZIP", deflated('"' + text + '"', gzip_format)).body, text);
  }
  const std::string form = deflated("--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--\r\n", zlib_format);
  EXPECT_EQ(post("/form", "deflate", form).body, "a=1");
  EXPECT_EQ(post("/parts", "identity, deflate", form).body, "1");
  EXPECT_EQ(post("/json", "gzip", deflated(std::string(100'003, ' '), gzip_format)).status, 413);
  EXPECT_EQ(post("/json", "gzip", deflated("\"whole\"", gzip_format).substr(0, 20)).status, 400);
  EXPECT_EQ(post("/json", "gzip", "\"plain\"").status, 400);
  EXPECT_EQ(post("/json", "br", "\"x\"").status, 415);
  EXPECT_EQ(post("/parts", "gzip, gzip", form).status, 415);
}

}  // namespace
}  // namespace test::endpoints
