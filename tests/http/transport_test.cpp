// What is under the Client, and what can stand in for it.
#include <dunlin/http/test.hpp>

#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(Transport, AHandlerAnswersAClientAndAProxyWithNoSocket) {
  http::Router app;
  app.use(http::gzip({.min_size = 1})).get("/old", [](http::Request&) {
    return http::redirect("https://b.test/new?q");
  });
  app.get("/new", [](http::Request& req) { return http::text(fmt::format("{}{}", req.host(), req.target())); });
  const http::ClientOptions options{.transport = http::transport_to(app)};
  const std::size_t sockets = descriptors_of("socket:");

  const http::Reply reply = must(http::Client(options).get(ctx, "https://a.test/old"));
  EXPECT_EQ(reply.body, "b.test/new?q");
  EXPECT_EQ(reply.url, "https://b.test/new?q");
  EXPECT_EQ(
      must(http::call_handler(ctx, http::reverse_proxy("http://c.test", {.client = options}), {.url = "/new"})).body,
      "c.test/new");
  EXPECT_FAILS(http::Client(options).get(ctx.with_timeout(0s), "http://a.test/new"), Errc::deadline_exceeded);
  EXPECT_EQ(descriptors_of("socket:"), sockets);
}

GO_TEST(Transport, OneOfTheProgramsOwnMayWrapTheNetworks) {
  const http::TestServer server(
      ctx, [](http::Request& req) { return http::text(req.headers().get("Signature").value_or("")); });
  const http::Transport network = http::network_transport();
  const auto signing = [&](const Context& own, const http::Url& url,
                           const std::shared_ptr<http::ClientRequest>& asked) {
    asked->headers.set("Signature", url.target);
    return network(own, url, asked);
  };
  EXPECT_EQ(must(http::Client({.transport = signing}).get(ctx, server.url("/a b"))).body, "/a%20b");
  EXPECT_FAILS(http::Client({.max_body = 1, .transport = signing}).get(ctx, server.url("/a")), Errc::too_large);

  http::Url forged = must(http::Url::parse(server.url()));
  forged.authority = "other.test";  // only the Host header follows it
  EXPECT_EQ(must(network(ctx, forged, std::make_shared<http::ClientRequest>())).status, 200);
  forged.target = "/ HTTP/1.1\r\nSignature: forged\r\nRest:";
  EXPECT_FAILS(network(ctx, forged, std::make_shared<http::ClientRequest>()), std::errc::invalid_argument);
}

GO_TEST(Transport, ADialerChoosesWhereConnectionsGo) {
  const http::TestServer server(ctx, [](http::Request& req) { return http::text(req.host()); });
  std::vector<std::string> dialled;
  const http::Client client(
      {.pool_name = "dialled", .dial = [&](const Context& own, std::string_view address) -> Result<net::Conn> {
         dialled.emplace_back(address);
         if (address != "service.test:80") return fail(std::errc::permission_denied);
         return net::dial(own, server.address());
       }});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(must(client.get(ctx, "http://Service.test/")).body, "service.test");
  EXPECT_FAILS(client.get(ctx, "https://other.test/"), std::errc::permission_denied);
  EXPECT_THAT(dialled, testing::ElementsAre("service.test:80", "other.test:443"));
  EXPECT_THAT(metrics::registry().text(), testing::HasSubstr("dunlin_pool_idle_connections{pool=\"dialled\"} 1\n"));
}

GO_TEST(ClientConn, SendsAPreparedRequestManyTimesAndNoticesAClose) {
  http::TestServer server(ctx, describe_request);
  const http::Url url = must(http::Url::parse(server.url("/a")));
  http::ClientConn conn(must(net::dial(ctx, url.address)));
  for (const std::string& sent : {std::string("short"), std::string(100'000, 'x')}) {
    const auto prepared = must(http::PreparedRequest::make(url, {.method = "PUT", .body = sent}));
    for (int i = 0; i < 2; ++i) {
      std::string body;
      const http::ReplyHead head = must(conn.exchange(ctx, prepared, [&](std::string_view piece) { body += piece; }));
      EXPECT_TRUE(head.status == 200 && head.keep_alive && body == "PUT /a " + sent);
      EXPECT_OK(conn.check_idle());
    }
  }
  must(server.stop());
  wait_until([&] { return error_of(conn.check_idle()) == Error(Errc::eof); });
  EXPECT_FAILS(http::PreparedRequest::make(url, {.method = "A B"}), std::errc::invalid_argument);
}

}  // namespace
}  // namespace test
