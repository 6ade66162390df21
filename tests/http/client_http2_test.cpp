#include <dunlin/http/test.hpp>

#include <set>

#include "support/certificates.hpp"
#include "support/http.hpp"
#include "support/http2_server.hpp"
#include "support/simulated_test.hpp"

namespace test {
namespace {

/// A client, and a port on which the test plays the server.
struct Staged {
  explicit Staged(Context given, http::ClientOptions options = {})
      : ctx(std::move(given)),
        listener(must(net::listen("127.0.0.1:0"))),
        client((options.version = http::Version::http2, options)) {}

  /// Gives the body.
  Future<std::string> call(const std::string& method = "GET") {
    return async(ctx, [this, method]() -> Result<std::string> {
      return DUNLIN_TRY(client.fetch(ctx, {.method = method, .url = url(), .body = method == "POST" ? "once" : ""}))
          .body;
    });
  }
  [[nodiscard]] std::string url() const { return fmt::format("http://{}/", listener.address()); }

  Context ctx;
  net::Listener listener;
  http::Client client;
};

GO_TEST(ClientHttp2, IsChosenByAlpnAndManyCallsShareOneConnection) {
  constexpr int calls = 60;
  const Authority authority;
  WaitGroup arrivals;
  arrivals.add(calls);
  const auto meet = [&](http::Request& req) {
    if (req.path() == "/meet") arrivals.done();
    arrivals.wait();
    return http::text(fmt::format("{} {}", req.version(), req.remote_address()));
  };
  const http::TestServer server(ctx, meet, {.tls = authority.server(ctx)});
  const http::Client client({.tls = authority.client(ctx)});
  std::vector<std::string> seen(calls);
  WaitGroup group;
  for (std::string& each : seen) group.go([&] { each = must(client.get(ctx, server.url("/meet"))).body; });
  group.wait();
  EXPECT_THAT(std::set(seen.begin(), seen.end()), ElementsAre(StartsWith("HTTP/2 ")));
  EXPECT_EQ(must(client.get(ctx, server.url())).version, "HTTP/2");
  client.close_idle();
  EXPECT_NE(must(client.get(ctx, server.url())).body, seen[0]);

  const http::Client old({.tls = authority.client(ctx), .version = http::Version::http1});
  EXPECT_EQ(must(old.get(ctx, server.url())).version, "HTTP/1.1");
  const http::TestServer older(ctx, meet, {.tls = authority.server(ctx), .http2 = false});
  EXPECT_EQ(must(client.get(ctx, older.url())).version, "HTTP/1.1");
  EXPECT_THAT(
      message_of(http::Client({.tls = authority.client(ctx), .version = http::Version::http2}).get(ctx, older.url())),
      HasSubstr("does not offer HTTP/2"));
}

GO_TEST(ClientHttp2, PriorKnowledgeOfAServerThatLacksItIsAClearError) {
  const http::TestServer server(ctx, describe_request, {.http2 = false});
  EXPECT_THAT(message_of(http::Client({.version = http::Version::http2}).get(ctx, server.url())), HasSubstr("HTTP/1"));
}

GO_TEST(ClientHttp2, CarriesLargeBodiesTrailersAndInterimReplies) {
  const auto handler = [](http::Request& req) -> Result<http::Response> {
    DUNLIN_TRY(req.send_interim(103, {{"Link", "</a>"}}));
    std::string body(DUNLIN_TRY(req.body()));
    return http::Response{.body = std::move(body), .trailers = req.trailers()};
  };
  const http::TestServer server(ctx, handler);
  const std::string large = counted_bytes(scaled(5'000'000));
  for (const http::Version version : {http::Version::http2, http::Version::http1}) {
    const http::Client client({.version = version});
    EXPECT_TRUE(must(client.post(ctx, server.url(), "a/b", large)).body == large);
    std::string hints;
    const http::Reply reply =
        must(client.fetch(ctx, {.method = "PUT",
                                .url = server.url(),
                                .headers = {{"Connection", "keep-alive"}, {"TE", "trailers, deflate"}},
                                .stream = [](const Context& until, http::BodyWriter& out) -> Result<> {
                                  DUNLIN_TRY(out.write(until, "short"));
                                  return out.set_trailers({{"Sum", "5"}});
                                },
                                .on_interim =
                                    [&](int status, const http::Headers& fields) {
                                      hints += fmt::format("{} {}", status, *fields.get("Link"));
                                    }}));
    EXPECT_EQ(reply.body, "short");
    EXPECT_EQ(reply.trailers.get("Sum"), "5");
    EXPECT_EQ(hints, "103 </a>");
    EXPECT_EQ(must(client.post(ctx, server.url(), "a/b", std::string(9 << 20, 'x'))).status, 413);
  }
}

GO_TEST(ClientHttp2, IfAFurtherConnectionFailsTheCallWaitsForTheFirst) {
  Staged staged(ctx);
  auto first = staged.call();
  Http2Server full(ctx, staged.listener, 1);
  const int held = full.await_request();
  auto second = staged.call("POST");
  must(staged.listener.accept(ctx)).close();
  full.answer(held, "first");
  full.answer(full.await_request(), "second");
  EXPECT_EQ(must(first.wait()), "first");
  EXPECT_EQ(must(second.wait()), "second");
}

GO_TEST(ClientHttp2, NoCallIsLostToTheCloseOfAnIdleConnection) {
  const http::TestServer server(ctx, describe_request);
  const http::Client client({.max_idle = 0, .version = http::Version::http2});
  WaitGroup callers;
  for (int i = 0; i < 2; ++i) {
    callers.go([&] {
      for (int call = 0; call < 50; ++call) EXPECT_OK(client.post(ctx, server.url(), "a/b", "x"));
    });
  }
}

GO_TEST(ClientHttp2, PastTheServersLimitItConnectsAgainOrElseWaits) {
  Staged two(ctx);
  auto first = two.call();
  Http2Server full(ctx, two.listener, 1);
  const int held = full.await_request();
  auto second = two.call();
  Http2Server other(ctx, two.listener, 1);
  other.answer(other.await_request(), "second");
  EXPECT_EQ(must(second.wait()), "second");
  full.answer(held, "first");
  EXPECT_EQ(must(first.wait()), "first");

  std::atomic<int> running = 0;
  const auto count = [&](http::Request& req) {
    EXPECT_LE(++running, 3);
    yield();
    --running;
    return http::text(req.remote_address().to_string());
  };
  const http::TestServer server(ctx, count, {.max_streams = 3});
  const http::Client client({.max_connections_per_host = 1, .version = http::Version::http2});
  std::vector<std::string> ports(50);
  WaitGroup group;
  for (std::string& port : ports) group.go([&] { port = must(client.post(ctx, server.url(), "a/b", "x")).body; });
  group.wait();
  EXPECT_EQ(std::set(ports.begin(), ports.end()).size(), 1);
}

GO_TEST(ClientHttp2, SendsAgainOnlyWhatTheServerDidNotActOn) {
  Staged staged(ctx);
  auto refused = staged.call("POST");
  Http2Server server(ctx, staged.listener);
  server.reset(server.await_request(), NGHTTP2_REFUSED_STREAM);
  server.answer(server.await_request(), "again");
  EXPECT_EQ(must(refused.wait()), "again");

  auto broken = staged.call("POST");
  server.reset(server.await_request(), NGHTTP2_INTERNAL_ERROR);
  const Error error = broken.wait().error();
  EXPECT_EQ(error.find_detail<http::StreamReset>()->code, NGHTTP2_INTERNAL_ERROR);
  EXPECT_EQ(error.find_detail<http::NotSent>(), nullptr);

  auto accepted = staged.call("POST");
  const int last = server.await_request();
  auto left_out = staged.call("POST");
  server.await_request();
  server.go_away(last);
  Http2Server next(ctx, staged.listener);
  next.answer(next.await_request(), "elsewhere");
  EXPECT_EQ(must(left_out.wait()), "elsewhere");
  server.answer(last, "finished");
  EXPECT_EQ(must(accepted.wait()), "finished");

  auto lost = staged.call("POST");
  next.await_request();
  next.close();
  EXPECT_EQ(lost.wait().error().find_detail<http::NotSent>(), nullptr);
}

GO_TEST(ClientHttp2, FindsADeadConnectionByPingAndRepeatsAnIdempotentRequest) {
  Staged staged(ctx, {.ping_interval = 5ms, .ping_timeout = 300ms});
  auto first = staged.call();
  Http2Server dying(ctx, staged.listener);
  dying.answer(dying.await_request(), "first");
  EXPECT_EQ(must(first.wait()), "first");
  auto second = staged.call();
  dying.await(NGHTTP2_PING);
  Http2Server next(ctx, staged.listener);
  next.answer(next.await_request(), "second");
  EXPECT_EQ(must(second.wait()), "second");
  EXPECT_THAT(message_of(staged.call("POST").wait()), HasSubstr("ping_timeout"));
}

GO_TEST(ClientHttp2, ACallThatHasGivenUpStillLeadsToAPing) {
  Staged staged(ctx, {.ping_interval = 200ms});
  const CancelContext brief = ctx.with_cancel();
  auto call = async(ctx, [&] { return staged.client.get(brief, staged.url()); });
  Http2Server server(ctx, staged.listener);
  const int stream = server.await_request();
  brief.cancel();
  EXPECT_FAILS(call.wait(), Errc::canceled);
  EXPECT_EQ(server.await(NGHTTP2_RST_STREAM).stream, stream);
  EXPECT_EQ(server.await(NGHTTP2_PING).flags, 0);
}

SIMULATED_TEST(ClientHttp2, PingsSlowDownWhileTheyBringNothing) {
  Staged staged(ctx, {.ping_interval = 1ms, .later_ping_interval = 1h});
  auto call = staged.call();
  Http2Server server(ctx, staged.listener);
  const int stream = server.await_request();
  server.answer_ping();
  server.answer_ping();
  // Its own ping is answered behind any third that was on its way.
  must(sleep(ctx, 30ms));
  server.send(h2_frame(NGHTTP2_PING, 0, 0, "12345678"));
  EXPECT_EQ(server.await(NGHTTP2_PING).flags, NGHTTP2_FLAG_ACK);
  server.send(h2_headers(stream, {{":status", "200"}}, false));
  server.answer_ping();
  server.send(h2_frame(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, stream, "late"));
  EXPECT_EQ(must(call.wait()), "late");
}

GO_TEST(ClientHttp2, RepairsAFieldAndNeverTakesPartOfABodyForTheWhole) {
  Staged staged(ctx, {.max_header = 1000});
  auto odd = async(ctx, [&] { return staged.client.get(ctx, staged.url()); });
  Http2Server server(ctx, staged.listener);
  server.answer(server.await_request(), "ok",
                {{"set-cookie",
                  "a=\x01"
                  "b"}});
  EXPECT_EQ(must(odd.wait()).headers.get("Set-Cookie"), "a= b");

  auto too_long = staged.call();
  server.answer(server.await_request(), "ok", {{"long", std::string(1000, 'x')}});
  EXPECT_THAT(message_of(too_long.wait()), HasSubstr("longer than 1000"));

  auto cut = staged.call();
  const int stream = server.await_request();
  server.send(h2_headers(stream, {{":status", "200"}}, false) + h2_frame(NGHTTP2_DATA, 0, stream, "half"));
  server.reset(stream, NGHTTP2_NO_ERROR);
  EXPECT_FAILS(cut.wait(), std::errc::connection_reset);

  auto too_short = staged.call();
  server.answer(server.await_request(), "ok", {{"content-length", "3"}});
  const auto outcome = too_short.wait();
  EXPECT_THAT(message_of(outcome), HasSubstr("a rule of HTTP/2"));
  // From version 1.67, nghttp2 may close the whole connection for it.
  if (nghttp2_version(0x014300) != nullptr && error_of(outcome) == Error(std::errc::connection_reset)) return;
  EXPECT_FAILS(outcome, std::errc::bad_message);
  auto next = staged.call();
  server.answer(server.await_request(), "ok", {});
  EXPECT_OK(next.wait());
}

GO_TEST(ClientHttp2, AReplyThatIsNotReadHoldsUpNoOtherAndItsEndCancelsTheHandler) {
  const Chan<std::size_t> written(1);
  const http::TestServer server(ctx, [&](http::Request& req) {
    if (req.path() != "/endless") return http::text("quick");
    return http::stream([&](const Context& until, http::BodyWriter& out) {
      std::size_t total = 0;
      for (const std::string piece(10'000, 'x'); out.write(until, piece);) total += piece.size();
      written.send(total);
      return until.check();
    });
  });
  const http::Client client({.version = http::Version::http2});
  std::optional<http::StreamingReply> unread = must(client.send(ctx, {.url = server.url("/endless")}));
  for (int i = 0; i < 20; ++i) EXPECT_EQ(must(client.get(ctx, server.url())).body, "quick");
  unread.reset();
  EXPECT_LE(must(written.recv(ctx)), 256 << 10);
}

TEST(ClientHttp2Unit, AClientMayOutliveARuntimeAndServeTheNext) {
  Runtime servers;
  const Chan<std::string> url(1);
  const CancelContext serving = Context().with_cancel();
  servers.go([&] {
    const http::TestServer server(serving, describe_request);
    url.send(server.url());
    serving.wait();
  });
  const std::string where = must(url.recv(Context()));
  const http::Client client({.version = http::Version::http2});
  for (int i = 0; i < 2; ++i) {
    EXPECT_OK(run_test({}, [&](const Context& ctx) {
      EXPECT_EQ(must(client.get(ctx, where)).body, "GET / ");
      return Result<>();
    }));
  }
  serving.cancel();
}

}  // namespace
}  // namespace test
