#include <dunlin/http/test.hpp>

#include <fmt/ranges.h>

#include <deque>

#include "support/http.hpp"
#include "support/log.hpp"

namespace test {
namespace {

HTTP_TEST(Proxy, PassesEndToEndHeadersAndSaysWhoCalled) {
  const http::TestServer upstream(ctx, [](http::Request& req) {
    http::Response response = http::text(req.target(), 201);
    for (const auto [name, value] : req.headers()) response.body += fmt::format("|{}={}", name, value);
    response.headers.add("Set-Cookie", "a=1").add("Set-Cookie", "b=2").add("Keep-Alive", "timeout=5");
    return response;
  });
  const HttpServer proxy(ctx, http::reverse_proxy(upstream.url("/base/"), {.strip_prefix = "/api"}));
  const std::string hop = speaks_http2 ? "Proxy-Authorization: Secret\r\n" : "Connection: Secret\r\nSecret: 1\r\n";
  const Reply reply = proxy.ask(request("GET", "/api/a%2Fb?x=%26",
                                        hop + "kept: 1\r\nX-Forwarded-For: 192.0.2.1\r\nX-Forwarded-Proto: https\r\n"));
  EXPECT_EQ(reply.status, 201);
  EXPECT_THAT(reply.body,
              AllOf(StartsWith("/base/a%2Fb?x=%26|"), HasSubstr("kept=1"), Not(HasSubstr("Secret")),
                    HasSubstr("For=192.0.2.1, 127.0.0.1"), HasSubstr("Host=test"), Not(HasSubstr("https"))));
  EXPECT_EQ(reply.headers.count("set-cookie"), 2);
  EXPECT_EQ(reply.headers.count("date"), 1);
  EXPECT_EQ(reply.header("keep-alive"), "");
  EXPECT_EQ(proxy.get("/api/%2e%2e/secret").status, 400);
}

HTTP_TEST(Proxy, CarriesLargeBodiesAndHeadRequestsOnOneConnection) {
  const http::TestServer upstream(ctx, describe_request);
  const HttpServer proxy(ctx, http::reverse_proxy(upstream.url()));
  const std::string large = counted_bytes(4 << 20);
  RawClient client = proxy.connect();
  EXPECT_TRUE(client.ask(request("PUT", "/", "", large)).body == "PUT / " + large);
  EXPECT_EQ(must(client.send(request("HEAD", "/")).read_head()).header("content-length"), "7");
  EXPECT_EQ(client.ask(request("POST", "/", "Transfer-Encoding: chunked\r\n") + "1\r\na\r\n0\r\n\r\n").body,
            "POST / a");
}

HTTP_TEST(Proxy, StreamsAndPassesOnAnAbortEitherWay) {
  const CapturedLog log;
  const Chan<int> fails(1);
  const Chan<int> ended(2);
  const http::TestServer upstream(ctx, [&](http::Request&) {
    return http::stream([&](const Context& until, http::BodyWriter& out) -> Result<> {
      must(out.write(until, "early"));
      std::ignore = fails.recv(until);
      ended.send(1);
      return fail(Errc::canceled);
    });
  });
  const HttpServer proxy(ctx, http::reverse_proxy(upstream.url()));
  for (const bool caller_leaves : {true, false}) {
    RawClient client = proxy.connect();
    must(client.send(request("GET", "/")).read_head());
    EXPECT_EQ(must(client.read_chunk()), "early");
    caller_leaves ? client.conn.close() : fails.send(1);
    EXPECT_OK(ended.recv(ctx));
    EXPECT_FALSE(client.read_chunk());
  }
}

HTTP_TEST(Proxy, AnUpstreamThatFailsIs502AndOneThatIsLate504) {
  const CapturedLog log;
  const net::Listener silent = must(net::listen(ctx, "127.0.0.1:0"));
  const HttpServer late(
      ctx, http::reverse_proxy(fmt::format("http://{}", silent.address()), {.client = {.header_timeout = 5ms}}));
  EXPECT_EQ(late.get("/").status, 504);
  EXPECT_THAT(log.next(ctx), HasSubstr(silent.address().to_string()));

  const Serving rude(ctx, [](const Context& until, net::Listener listener) -> Result<> {
    DUNLIN_TRY(listener.accept(until)).close();
    return {};
  });
  EXPECT_EQ(HttpServer(ctx, http::reverse_proxy(fmt::format("http://{}", rude.address()))).get("/").status, 502);
  EXPECT_THROW(std::ignore = http::reverse_proxy("127.0.0.1:9000"), std::invalid_argument);
}

GO_TEST(Proxy, StripsThePrefixHoweverItIsEncoded) {
  const http::TestServer upstream(ctx, describe_request);
  const HttpServer proxy(ctx, http::reverse_proxy(upstream.url(), {.strip_prefix = "/café/v1/"}));
  EXPECT_EQ(proxy.get("/caf%C3%a9/%761/menu").body, "GET /menu ");
  EXPECT_EQ(proxy.get("http://elsewhere/café/v1").body, "GET / ");
  EXPECT_EQ(proxy.get("/café/v10").body, "GET /café/v10 ");
}

HTTP_TEST(Proxy, LongResponsesDoNotStarveTheOthers) {
  const http::TestServer upstream(ctx, [](http::Request&) {
    return http::stream([](const Context& until, http::BodyWriter&) {
      until.wait();
      return until.check();
    });
  });
  const HttpServer proxy(ctx, http::reverse_proxy(upstream.url()));
  std::deque<RawClient> callers;
  while (callers.size() < 260) {
    EXPECT_EQ(must(callers.emplace_back(ctx, proxy.address()).send(request("GET", "/")).read_head()).status, 200);
  }
}

HTTP_TEST(Proxy, ACallerHasNoSayInWhatMiddlewareHasSet) {
  const http::TestServer upstream(ctx, [](http::Request& req) {
    return http::text(fmt::format("{}|{}|{}", fmt::join(req.headers().all("X-Tenant"), ","),
                                  req.headers().get("X_Tenant").value_or(req.headers().get("X.User").value_or("")),
                                  req.headers().get("a_b").value_or("")));
  });
  http::Router app;
  app.use([](http::Request& req, http::Next next) {
    req.headers().set("X-Tenant", "guest").remove("X-User");
    return next(req);
  });
  app.any("/", http::reverse_proxy(upstream.url()));
  const HttpServer proxy(ctx, std::move(app));
  for (const char* own : {"", "X-Tenant: guest\r\n", "X-Tenant: admin\r\n", "X_Tenant: admin\r\n", "X.User: a\r\n"}) {
    const std::string headers = fmt::format("Connection: X-Tenant\r\n{}a_b: kept\r\n", own);
    EXPECT_EQ(proxy.ask(request("GET", "/", headers)).body, "guest||kept") << own;
  }
}

}  // namespace
}  // namespace test
