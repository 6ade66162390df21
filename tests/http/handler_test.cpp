#include <dunlin/http/json.hpp>

#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

HTTP_TEST(Handler, APanicCostsOne500OneLogEntryAndOneCount) {
  const HttpServer server(ctx, [](http::Request& req) {
    if (req.path() == "/panic") throw std::runtime_error("secret\nforged line");
    return http::text("fine");
  });
  RawClient client = server.connect();
  Reply reply;
  const std::string log = stderr_of([&] { reply = client.get("/panic"); });
  EXPECT_EQ(reply.status, 500);
  EXPECT_THAT(reply.body, Not(HasSubstr("secret")));
  EXPECT_THAT(log, StartsWith("dunlin: panic in GET /panic: std::runtime_error: secret\\x0aforged line\n    "));
  EXPECT_EQ(log.rfind("dunlin: "), 0);
  EXPECT_EQ(stats().panics, 1);
  EXPECT_EQ(client.get("/").body, "fine");
}

HTTP_TEST(Handler, AnErrorBecomesAStatusAndKeepsItsTextToItself) {
  const auto answer_to = [&](const Error& error) {
    return HttpServer(ctx, [&](http::Request&) { return fail(error, "secret"); }).get("/");
  };
  EXPECT_EQ(answer_to(Errc::deadline_exceeded).status, 504);
  EXPECT_EQ(answer_to(Errc::full).status, 503);
  const std::string log = stderr_of([&] { EXPECT_EQ(answer_to(std::errc::io_error).body, "Internal Server Error\n"); });
  EXPECT_EQ(log, "dunlin: GET /: secret\n");
}

HTTP_TEST(Handler, FailShowsItsMessage) {
  const Reply reply = HttpServer(ctx, [](http::Request&) { return http::fail(502, "the index is down"); }).get("/");
  EXPECT_EQ(reply.status, 502);
  EXPECT_EQ(reply.body, "the index is down\n");
}

HTTP_TEST(Handler, SeesTheWholeRequest) {
  static const Key<int> key{"key"};
  const HttpServer server(ctx.with_value(key, 7), [](http::Request& req) {
    EXPECT_EQ(req.target(), "/a%2Fb?x=1+2&x=%26&flag");
    EXPECT_EQ(req.path(), "/a/b");
    EXPECT_EQ(req.host(), "test");
    EXPECT_THAT(req.query().all("x"), ElementsAre("1 2", "&"));
    EXPECT_EQ(req.query("flag"), "");
    EXPECT_EQ(req.query("absent"), std::nullopt);
    EXPECT_THAT(req.headers().all("X-TAG"), ElementsAre("one", "two"));
    EXPECT_EQ(*req.context().value(key), 7);
    return http::text(req.remote_address().to_string());
  });
  RawClient client = server.connect();
  const Reply reply = client.ask(request("GET", "/a%2Fb?x=1+2&x=%26&flag", "x-tag: one\r\nX-Tag:two \r\n"));
  EXPECT_EQ(reply.body, client.conn.local_address().to_string());
}

TEST(MessageUnit, HeadersMatchInAnyCaseAndKeepTheirOrder) {
  http::Headers headers = {{"A", "1"}, {"B", "2"}, {"a", "3"}};
  const http::Headers before = headers;
  headers.set("a", headers.get("b").value_or("")).add("C", "4").remove("b");
  EXPECT_THAT(std::vector(headers.begin(), headers.end()), ElementsAre(http::Field{"a", "2"}, http::Field{"C", "4"}));
  EXPECT_THAT(before.all("A"), ElementsAre("1", "3"));
}

TEST(MessageUnit, JsonIsAlwaysValidUtf8) {
  EXPECT_EQ(http::json(std::vector<std::string>{"caf\xc3\xa9", "\xc3"}).body, "[\"caf\xc3\xa9\",\"\uFFFD\"]");
}

}  // namespace
}  // namespace test
