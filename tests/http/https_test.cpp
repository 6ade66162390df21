#include "support/certificates.hpp"
#include "support/http.hpp"

namespace test {
namespace {

GO_TEST(Https, AHandlerSeesWhatTheHandshakeSettled) {
  const Authority authority;
  const auto who = [](http::Request& req) {
    const net::TlsInfo tls = req.tls().value_or(net::TlsInfo());
    return http::text(tls.peer_subject + " " + tls.protocol);
  };
  const HttpServer server(ctx, who, {.tls = authority.server(ctx, {.client_ca_file = authority.file()})});
  const std::string url = fmt::format("https://{}", server.address());
  const http::Client ann(
      {.tls = authority.client(ctx, {.certificate = authority.issue("ann"), .protocols = {"spdy/3", "http/1.1"}})});
  EXPECT_EQ(must(ann.get(ctx, url)).body, "CN=ann http/1.1");
  EXPECT_FALSE(http::Client({.tls = authority.client(ctx)}).get(ctx, url));
  EXPECT_FAILS(http::Client().get(ctx, url), std::errc::protocol_error);
}

GO_TEST(Https, PlainHttpIsToldItsMistake) {
  const HttpServer server(ctx, describe_request, {.tls = Authority().server(ctx)});
  const Reply reply = server.get("/");
  EXPECT_EQ(reply.status, 400);
  EXPECT_THAT(reply.body, HasSubstr("HTTPS"));
}

GO_TEST(Https, AnIdleConnectionHibernatesAndWakesForPipelinedRequests) {
  const Authority authority;
  const HttpServer server(ctx, describe_request, {.tls = authority.server(ctx)});
  RawClient client = server.connect();
  client.conn = must(authority.client(ctx).connect(ctx, std::move(client.conn), "localhost"));
  EXPECT_EQ(client.get("/first").body, "GET /first ");
  wait_until([] { return dump_goroutines().contains("hibernating"); });

  const std::string large = counted_bytes(1 << 20);
  EXPECT_EQ(client.ask(request("GET", "/second") + request("PUT", "/third", "", large)).body, "GET /second ");
  EXPECT_TRUE(client.read().body == "PUT /third " + large);
  server.begin_drain();
  EXPECT_TRUE(client.sees_close());
}

GO_TEST(Https, AHangUpEndsTheContext) {
  const Authority authority;
  const CancelContext entered = ctx.with_cancel();
  const CancelContext left = ctx.with_cancel();
  const auto wait = [&](http::Request& req) {
    entered.cancel();
    req.context().wait();
    left.cancel();
    return http::text("");
  };
  const HttpServer server(ctx, wait, {.tls = authority.server(ctx)});
  EXPECT_FAILS(http::Client({.tls = authority.client(ctx)}).get(entered, fmt::format("https://{}", server.address())),
               Errc::canceled);
  left.wait();
  EXPECT_OK(ctx.check());
}

GO_TEST(Https, ASilentConnectionDoesNotHoldUpTheDrain) {
  const Authority authority;
  const net::TlsServer tls = authority.server(ctx, {.handshake_timeout = 1h});
  HttpServer web(ctx, describe_request, {.drain_timeout = 1h, .tls = tls});
  Serving raw(ctx, [&](const Context& until, net::Listener listener) {
    const auto ignore = [](const Context&, net::Conn) -> Result<> { return {}; };
    return net::serve(until, std::move(listener), ignore, {.drain_timeout = 1h, .tls = tls});
  });
  for (Serving* server : {static_cast<Serving*>(&web), &raw}) {
    const net::Conn silent = must(net::dial(ctx, server->address()));
    must(authority.client(ctx).dial(ctx, server->address().to_string()));  // so the silent one has been accepted
    EXPECT_OK(server->stop());
  }
}

}  // namespace
}  // namespace test
