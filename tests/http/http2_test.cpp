// What HTTP/2 has that HTTP/1.1 has not. The behaviour that they share is in the HTTP_TESTs.
#include <llhttp.h>

#include <set>

#include "support/certificates.hpp"
#include "support/http.hpp"
#include "support/simulated_test.hpp"

namespace test {
namespace {

/// "/wait" reports that it has begun, and waits for its context. "/stubborn" waits for the gate instead.
struct Multiplexed {
  explicit Multiplexed(const Context& ctx, const http::ServeOptions& options = {})
      : gate(ctx.with_cancel()),
        server(
            ctx, [this](http::Request& req) { return answer(req); }, options),
        conn(must(net::dial(ctx, server.address()))),
        client(ctx, conn) {}
  Multiplexed(const Multiplexed&) = delete;
  Multiplexed& operator=(const Multiplexed&) = delete;
  ~Multiplexed() { gate.cancel(); }

  Result<http::Response> answer(http::Request& req) {
    if (req.path() == "/large") return http::text(counted_bytes(1 << 20));
    if (req.path() == "/close") return http::Response{.headers = {{"Connection", "close"}, {"Keep-Alive", "1"}}};
    if (req.path() == "/wait") {
      entered.send(1);
      req.context().wait();
      ended.send(req.context().cause());
    }
    if (req.path() == "/stubborn") {
      entered.send(1);
      gate.wait();
    }
    return describe_request(req);
  }

  const CancelContext gate;
  const Chan<int> entered{2000};
  const Chan<Result<>> ended{2000};
  HttpServer server;
  net::Conn conn;
  Http2Client client;
};

GO_TEST(Http2, ARequestDoesNotWaitForAnEarlierOne) {
  Multiplexed both(ctx);
  const int slow = both.client.get("/stubborn");
  EXPECT_EQ(both.client.read(both.client.get("/quick")).body, "GET /quick ");
  both.gate.cancel();
  EXPECT_EQ(both.client.read(slow).body, "GET /stubborn ");
  EXPECT_EQ(both.client.settings[NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS], 100);
}

GO_TEST(Http2, APriorityForNoStreamAndAnIdBelowTheLastEndTheConnection) {
  const Fields get = fields_of("GET", "/");
  for (const std::string& frames :
       {h2_frame(NGHTTP2_PRIORITY, 0, 0, big_endian(15, 5)), h2_headers(5, get, true) + h2_headers(3, get, true),
        h2_headers(1, get, true) + h2_headers(7, get, true) + h2_headers(9, get, true) + h2_headers(3, get, true)}) {
    Multiplexed both(ctx);
    both.client.send(frames);
    EXPECT_EQ(both.client.await_close(), NGHTTP2_PROTOCOL_ERROR);
  }
}

GO_TEST(Http2, ContentAfterTheEndOfAStreamEndsTheConnection) {
  for (const bool is_data : {true, false}) {
    Multiplexed both(ctx);
    const int closed = both.client.get("/");
    both.client.read(closed);
    both.client.read(both.client.get("/"));
    both.client.send(is_data ? h2_frame(NGHTTP2_DATA, 0, closed, "late") : h2_headers(closed, {{"sum", "0"}}, true));
    EXPECT_EQ(both.client.await_close(), NGHTTP2_STREAM_CLOSED);
  }
}

GO_TEST(Http2, ContentAfterAResetSparesTheConnectionAndTrailersMayFollowALaterStream) {
  Multiplexed both(ctx);
  const int closed = both.client.open(fields_of("POST", "/"), false);
  both.client.send(h2_reset(closed));
  const int uploading = both.client.open(fields_of("POST", "/"), false);
  both.client.send(h2_frame(NGHTTP2_DATA, 0, closed, "late") + h2_headers(11, fields_of("GET", "/"), true) +
                   h2_headers(uploading, {{"sum", "0"}}, true));
  EXPECT_EQ(both.client.read(uploading).status, 200);
}

GO_TEST(Http2, AClientWithOpenStreamsThatIgnoresAPingIsCutOff) {
  Multiplexed both(ctx, {.write_timeout = 200ms, .ping_interval = 5ms});
  both.client.get("/wait");
  must(both.entered.recv(ctx));
  both.client.answers_pings = false;
  both.client.await_close();
  EXPECT_FALSE(must(both.ended.recv(ctx)));
}

GO_TEST(Http2, NorForOneThatComputes) {
  std::atomic<bool> answered = false;
  const HttpServer server(ctx, [&](http::Request& req) {
    while (req.path() == "/spin" && !answered) continue;
    return http::text("");
  });
  net::Conn conn = must(net::dial(ctx, server.address()));
  Http2Client client(ctx, conn);
  const Defer release([&] { answered = true; });
  client.send(h2_headers(1, fields_of("GET", "/spin"), true) + h2_headers(3, fields_of("GET", "/"), true) +
              h2_headers(5, fields_of("GET", "/"), true));
  EXPECT_EQ(client.read(3).status, 200);
  EXPECT_EQ(client.read(5).status, 200);
}

GO_TEST(Http2, IsChosenByAlpnAndCanBeTurnedOff) {
  const Authority authority;
  const auto version = [](http::Request& req) { return http::text(req.version()); };
  const net::TlsClient tls = authority.client(ctx, {.protocols = {"http/1.1", "h2"}});
  const HttpServer server(ctx, version, {.tls = authority.server(ctx)});
  net::Conn conn = must(tls.dial(ctx, server.address().to_string()));
  Http2Client client(ctx, conn);
  EXPECT_EQ(client.read(client.get("/")).body, "HTTP/2");

  const HttpServer old(ctx, version, {.tls = authority.server(ctx), .http2 = false});
  EXPECT_EQ(RawClient(ctx, must(tls.dial(ctx, old.address().to_string()))).get("/").body, "HTTP/1.1");
  EXPECT_EQ(HttpServer(ctx, version, {.http2 = false}).ask(NGHTTP2_CLIENT_MAGIC).status, 505);
}

GO_TEST(Http2, ThePrefaceMayComeInPiecesButOnlyFirst) {
  const HttpServer server(ctx, describe_request);
  RawClient slow = server.connect();
  for (const char& byte : NGHTTP2_CLIENT_MAGIC + h2_frame(NGHTTP2_SETTINGS, 0, 0)) {
    slow.send({&byte, 1});
    wait_until_others_park();
  }
  EXPECT_EQ(slow.read_exactly(9)[3], NGHTTP2_SETTINGS);

  RawClient late = server.connect();
  late.get("/");
  EXPECT_EQ(late.ask(NGHTTP2_CLIENT_MAGIC).status, 505);
}

GO_TEST(Http2, AHandlerSeesTheFieldsAsHttp1WouldHaveThem) {
  const HttpServer server(ctx, [](http::Request& req) {
    return http::text(fmt::format("{}|{}|{}|{}", req.target(), req.headers().get("Host").value_or(""),
                                  req.headers().get("Cookie").value_or(""), req.headers().get("X").value_or("")));
  });
  net::Conn conn = must(net::dial(ctx, server.address()));
  Http2Client client(ctx, conn);
  const Fields more = {{"cookie", "a=1"}, {"x", " y "}, {"cookie", "b=2"}, {"host", "other"}};
  EXPECT_EQ(client.read(client.open(fields_of("GET", "/?é", more))).body, "/?%C3%A9|test|a=1; b=2|y");
}

GO_TEST(Http2, ABadRequestCostsOnlyItsStream) {
  Multiplexed both(ctx, {.max_header = 1000, .max_body = 10});
  Http2Client& client = both.client;
  const auto status = [&](const Fields& fields, bool ends = true) {
    return client.read(client.open(fields, ends)).status;
  };
  EXPECT_EQ(status(fields_of("BREW", "/")), 501);
  EXPECT_EQ(status({{":method", "CONNECT"}, {":authority", "a:1"}}, false), 501);
  EXPECT_EQ(status(fields_of("GET", "/" + std::string(1000, 'a'))), 414);
  EXPECT_EQ(status(fields_of("GET", "/", Fields(30, {"x", std::string(1000, 'a')}))), 431);
  EXPECT_EQ(status(fields_of("PUT", "/", {{"content-length", "11"}}), false), 413);
  constexpr int first_to_close_for_malformed = 0x014300;  // nghttp2 1.67
  for (const Fields& malformed :
       {fields_of("GET", "/ HTTP/1.1\r\nX: y"), fields_of("GET /a", "/"), fields_of("GET", "/", {{"x", "a\r\nb: c"}}),
        fields_of("GET", "/", {{"x:y", "a"}}), fields_of("GET", "/", {{"transfer-encoding", "chunked"}}),
        fields_of("PUT", "/", {{"content-length", "1"}})}) {
    if (nghttp2_version(first_to_close_for_malformed) == nullptr) {
      EXPECT_EQ(client.await_reset(client.open(malformed)), NGHTTP2_PROTOCOL_ERROR);
    } else {
      Multiplexed other(ctx, {});
      const int stream = other.client.open(malformed);
      EXPECT_FALSE(other.client.try_read(stream));
      const std::optional<std::uint32_t> reset = other.client.streams[stream].reset;
      EXPECT_EQ(reset ? reset : other.client.await_close(), NGHTTP2_PROTOCOL_ERROR);
    }
  }
  const int undeclared = client.open(fields_of("PUT", "/"), false);
  client.send_content(undeclared, "eleven byte", false);
  EXPECT_EQ(client.read(undeclared).status, 413);
  EXPECT_EQ(client.await_reset(undeclared), NGHTTP2_NO_ERROR);
  EXPECT_EQ(status(fields_of("GET", "/")), 200);
}

GO_TEST(Http2, AHeadIsJudgedAsHttp1WouldJudgeIt) {
  const HttpServer server(ctx, [](http::Request&) { return http::text(""); }, {.max_header = 100});
  net::Conn conn = must(net::dial(ctx, server.address()));
  Http2Client client(ctx, conn);
  std::set<int> seen;
  const auto compare = [&](std::string_view method, const std::string& target) {
    net::Conn plain = must(net::dial(ctx, server.address()));
    must(plain.write(ctx, fmt::format("{} {} HTTP/1.1\r\nhost: test\r\n\r\n", method, target)));
    const int status = std::stoi(must(net::Reader(plain).read_line(ctx)).substr(std::size("HTTP/1.1")));
    EXPECT_EQ(client.read(client.open(fields_of(method, target))).status, status) << method << ' ' << target;
    seen.insert(status);
  };
#define COMPARE(number, name, text) compare(std::string_view(#text) == "CONNECT" ? "get" : #text, "/");
  HTTP_METHOD_MAP(COMPARE)
  RTSP_METHOD_MAP(COMPARE)
#undef COMPARE
  for (std::size_t size = 60; size < 100; ++size) compare("GET", '/' + std::string(size, 'a'));
  EXPECT_EQ(seen, (std::set{200, 414, 431, 501}));
}

GO_TEST(Http2, TrailersEndABody) {
  Multiplexed both(ctx);
  const int stream = both.client.open(fields_of("PUT", "/"), false);
  both.client.send_content(stream, "body", false);
  both.client.send(h2_headers(stream, {{"checksum", "1"}}, true));
  EXPECT_EQ(both.client.read(stream).body, "PUT / body");
}

GO_TEST(Http2, AStreamsWindowFollowsItsHandlerAndStarvesNoOther) {
  Multiplexed both(ctx);
  Http2Client& client = both.client;
  const std::string first = counted_bytes(NGHTTP2_INITIAL_WINDOW_SIZE);
  const int unread = client.open(fields_of("PUT", "/stubborn"), false);
  client.send_content(unread, first, false);

  const std::string large = counted_bytes(1 << 20);
  const int other = client.open(fields_of("PUT", "/"), false);
  client.send_content(other, large, true);
  EXPECT_TRUE(client.read(other).body == "PUT / " + large);
  EXPECT_EQ(client.streams[unread].window, 0);

  both.gate.cancel();
  client.send_content(unread, large, true);
  EXPECT_TRUE(client.read(unread).body == "PUT /stubborn " + first + large);
}

GO_TEST(Http2, AResponseKeepsToTheClientsWindowAndHoldsUpNoOther) {
  Multiplexed both(ctx);
  Http2Client& client = both.client;
  client.gives_back_windows = false;
  client.send(h2_frame(NGHTTP2_WINDOW_UPDATE, 0, 0, big_endian(1 << 24, 4)));
  const int large = client.get("/large");
  while (client.streams[large].received < NGHTTP2_INITIAL_WINDOW_SIZE) must(client.pump());
  EXPECT_EQ(client.read(client.get("/small")).body, "GET /small ");
  EXPECT_EQ(client.streams[large].received, NGHTTP2_INITIAL_WINDOW_SIZE);
  client.send(h2_frame(NGHTTP2_WINDOW_UPDATE, 0, large, big_endian(1 << 20, 4)));
  EXPECT_TRUE(client.read(large).body == counted_bytes(1 << 20));
}

/// Makes flow control no obstacle, so that it is the socket that fills.
void open_windows(Http2Client& client) {
  client.gives_back_windows = false;
  client.send(
      h2_frame(NGHTTP2_SETTINGS, 0, 0, big_endian(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2) + big_endian(1 << 30, 4)) +
      h2_frame(NGHTTP2_WINDOW_UPDATE, 0, 0, big_endian(1 << 30, 4)));
}

GO_TEST(Http2, AResetEndsTheContextEvenWhileTheSocketIsFull) {
  Multiplexed both(ctx);
  open_windows(both.client);
  std::vector<int> large(overflowing_size >> 21);
  for (int& stream : large) stream = both.client.get("/large");
  const int waiting = both.client.get("/wait");
  must(both.entered.recv(ctx));
  wait_until([] { return dump_goroutines().contains("network write"); });
  both.client.send(h2_reset(waiting));
  EXPECT_FAILS(must(both.ended.recv(ctx)), std::errc::connection_aborted);
  const std::string expected = counted_bytes(1 << 20);
  for (const int stream : large) EXPECT_TRUE(both.client.read(stream).body == expected);
}

GO_TEST(Http2, AClientWhoseSocketStaysFullIsDropped) {
  Multiplexed both(ctx, {.write_timeout = 100ms});
  open_windows(both.client);
  std::string requests = h2_headers(both.client.next_id(), fields_of("GET", "/wait"), true);
  for (std::size_t i = 0; i < overflowing_size >> 21; ++i) {
    requests += h2_headers(both.client.next_id(), fields_of("GET", "/large"), true);
  }
  both.client.send(requests);
  EXPECT_FAILS(must(both.ended.recv(ctx)), std::errc::connection_aborted);
}

GO_TEST(Http2, AResetStreamCountsUntilItsHandlerReturns) {
  Multiplexed both(ctx, {.max_streams = 2});
  Http2Client& client = both.client;
  for (int i = 0; i < 2; ++i) {
    const int stream = client.get("/stubborn");
    must(both.entered.recv(ctx));
    client.send(h2_reset(stream));
  }
  for (int i = 0; i < 50; ++i) {
    const int stream = client.get("/stubborn");
    client.settle();
    client.send(h2_reset(stream));
  }
  const int last = client.get("/stubborn");
  client.settle();
  wait_until_others_park();
  EXPECT_EQ(both.entered.size(), 0);
  both.gate.cancel();
  EXPECT_EQ(client.read(last).status, 200);
  EXPECT_EQ(both.entered.size(), 1);
}

GO_TEST(Http2, StreamsPastTheLimitAreRefused) {
  Multiplexed both(ctx, {.max_streams = 2});
  for (int i = 0; i < 2; ++i) both.client.get("/wait");
  EXPECT_EQ(both.client.await_reset(both.client.get("/wait")), NGHTTP2_REFUSED_STREAM);
}

GO_TEST(Http2, EveryKindOfFloodEndsTheConnection) {
  using Flood = std::string (*)(int stream);
  for (const Flood flood : std::initializer_list<Flood>{
           [](int) { return h2_frame(NGHTTP2_PING, 0, 0, "12345678"); },
           [](int) { return h2_frame(NGHTTP2_SETTINGS, 0, 0); },
           [](int) { return h2_frame(NGHTTP2_DATA, 0, 1); },
           [](int) { return h2_frame(NGHTTP2_WINDOW_UPDATE, 0, 0, big_endian(1, 4)); },
           [](int) { return h2_frame(NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, 1, big_endian(0, 1)); },
           [](int) { return h2_frame(0x77, 0, 0, "unknown"); },
           [](int stream) { return h2_frame(NGHTTP2_PRIORITY, 0, stream, big_endian(0, 5)); },
           [](int stream) { return h2_headers(stream, fields_of("GET", "/wait"), true) + h2_reset(stream); },
           [](int stream) { return h2_headers(stream, fields_of("GET", "no slash"), true); },
           [](int stream) { return h2_frame(stream == 3 ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION, 0, 3); },
       }) {
    Multiplexed both(ctx, {.max_streams = 1000});
    both.client.open(fields_of("PUT", "/wait"), false);
    WaitGroup flooder;
    flooder.go([&] {
      for (int stream = 3; stream < 100'000;) {
        std::string frames;
        for (int i = 0; i < 500; ++i, stream += 2) frames += flood(stream);
        if (!both.conn.write(ctx, frames)) return;
      }
    });
    while (both.client.goaways.empty()) must(both.client.pump());
    EXPECT_NE(both.client.goaways[0].code, NGHTTP2_NO_ERROR);
    both.conn.close();
  }
}

GO_TEST(Http2, AClientThatIsBeingServedNeverRunsOutOfCredit) {
  Multiplexed both(ctx, {.max_streams = 10});
  for (int i = 0; i < 1500; ++i) {
    const int stream = both.client.next_id();
    both.client.send(h2_frame(NGHTTP2_PING, 0, 0, "12345678") + h2_headers(stream, fields_of("GET", "/"), true));
    ASSERT_EQ(both.client.read(stream).status, 200);
  }
}

GO_TEST(Http2, AHeaderBlockThatSwellsEndsTheConnection) {
  Multiplexed both(ctx);
  // One field joins the table, and each byte that follows repeats it.
  const std::string remembered = "\x40\x01x\x7f\xe9\x06" + std::string(1000, 'a');
  const std::string block = "\x82\x86\x84\x01\x01h" + remembered + std::string(10'000, '\xbe');
  both.client.send(h2_frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_END_STREAM, 1, block));
  EXPECT_EQ(both.client.await_close(), NGHTTP2_ENHANCE_YOUR_CALM);
}

DUNLIN_TEST(Http2, SlowClientsMeetTheSameTimeouts, .fake_clock = true) {
  Multiplexed head(ctx, {.header_timeout = 300ms});
  head.client.settle();
  head.client.send(h2_frame(NGHTTP2_HEADERS, 0, 1, "\x82"));
  EXPECT_EQ(head.client.await_close(), NGHTTP2_NO_ERROR);

  Multiplexed body(ctx, {.body_timeout = 20ms});
  EXPECT_EQ(body.client.read(body.client.open(fields_of("PUT", "/"), false)).status, 408);

  Multiplexed pinger(ctx, {.idle_timeout = 50ms});
  while (pinger.conn.write(ctx, h2_frame(NGHTTP2_PING, 0, 0, "12345678")) && pinger.client.pump()) sleep(15ms);
  EXPECT_EQ(pinger.client.await_close(), NGHTTP2_NO_ERROR);

  Multiplexed shut(ctx, {.write_timeout = 300ms, .idle_timeout = 1h});
  shut.client.send(
      h2_frame(NGHTTP2_SETTINGS, 0, 0, big_endian(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2) + big_endian(0, 4)));
  shut.client.get("/small");
  shut.client.await_close();
  EXPECT_EQ(shut.client.streams[1].received, 0);
}

DUNLIN_TEST(Http2, ARequestInProgressIsNeitherIdleNorEvicted, .fake_clock = true) {
  Multiplexed both(ctx, {.idle_timeout = 200ms, .max_connections = 1});
  const int stream = both.client.get("/stubborn");
  must(both.entered.recv(ctx));
  RawClient next = both.server.connect();
  EXPECT_FAILS(read_some(ctx.with_timeout(1500ms), next.send(request("GET", "/")).conn), Errc::deadline_exceeded);
  both.gate.cancel();
  EXPECT_EQ(both.client.read(stream).status, 200);
  EXPECT_EQ(next.read().status, 200);
}

GO_TEST(Http2, ADrainServesWhatCrossedItsFirstGoawayAndNamesTheLastStream) {
  Multiplexed both(ctx, {.drain_timeout = 1h});
  Http2Client& client = both.client;
  const int slow = client.get("/stubborn");
  must(both.entered.recv(ctx));
  both.server.begin_drain();
  while (client.goaways.empty()) must(client.pump());
  EXPECT_EQ(client.goaways[0].last_stream, INT32_MAX);

  const int crossed = client.get("/crossed");
  while (client.goaways.size() < 2) must(client.pump());
  EXPECT_EQ(client.goaways[1].last_stream, crossed);
  const int late = client.get("/late");
  both.gate.cancel();
  EXPECT_EQ(client.read(crossed).status, 200);
  EXPECT_EQ(client.read(slow).status, 200);
  EXPECT_EQ(client.await_close(), NGHTTP2_NO_ERROR);
  EXPECT_TRUE(client.streams[late].heads.empty());
  both.conn.close();
  EXPECT_OK(both.server.stop());
}

GO_TEST(Http2, NoRequestRunsThatTheLastGoawayLeavesOut) {
  Multiplexed both(ctx, {.drain_timeout = 1h});
  both.client.settle();
  both.client.answers_pings = false;
  both.server.begin_drain();
  while (both.client.goaways.empty()) must(both.client.pump());
  both.client.send(h2_frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, big_endian(0, 8)) +
                   h2_headers(1, fields_of("POST", "/stubborn"), true));
  both.client.await_close();
  EXPECT_EQ(both.client.goaways.back().last_stream, 0);
  EXPECT_EQ(both.entered.size(), 0);
}

GO_TEST(Http2, AHeadInPiecesMayFollowALongSilence) {
  Multiplexed both(ctx, {.write_timeout = 200ms});
  both.client.settle();
  EXPECT_FAILS(read_some(ctx.with_timeout(250ms), both.conn), Errc::deadline_exceeded);
  const std::string head = h2_headers(1, fields_of("GET", "/"), true);
  both.client.send(head.substr(0, 20));
  EXPECT_FAILS(read_some(ctx.with_timeout(20ms), both.conn), Errc::deadline_exceeded);
  both.client.send(head.substr(20));
  EXPECT_EQ(both.client.read(1).status, 200);
}

SIMULATED_TEST(Http2, ADrainWaitsUntilASlowReaderHasItsResponse) {
  Multiplexed both(ctx, {.drain_timeout = 1h});
  open_windows(both.client);
  both.client.gives_back_windows = true;
  must(both.client.read_head(both.client.get("/large")));
  both.server.begin_drain();
  sleep(2500ms);  // the slowness: more than the wait for a round trip, and for a silent client
  std::size_t received = 0;
  while (const std::size_t size = must(both.client.read_chunk(1)).size()) received += size;
  EXPECT_EQ(received, 1 << 20);
}

SIMULATED_TEST(Http2, AClientThatIgnoresTheDrainDoesNotHoldItUp) {
  Multiplexed both(ctx, {.drain_timeout = 1h});
  both.client.read(both.client.get("/"));
  EXPECT_OK(both.server.stop());
}

GO_TEST(Http2, ConnectionCloseBecomesAGoaway) {
  Multiplexed both(ctx);
  const Reply reply = both.client.read(both.client.get("/close"));
  EXPECT_FALSE(reply.headers.contains("connection") || reply.headers.contains("keep-alive"));
  EXPECT_EQ(both.client.await_close(), NGHTTP2_NO_ERROR);
}

GO_TEST(Http2, AResponseHeadThatCannotBeSentResetsItsStream) {
  const HttpServer server(ctx,
                          [](http::Request&) { return http::Response{.headers = {{"X", std::string(100'000, 'x')}}}; });
  net::Conn conn = must(net::dial(ctx, server.address()));
  Http2Client client(ctx, conn);
  EXPECT_EQ(client.await_reset(client.get("/")), NGHTTP2_INTERNAL_ERROR);
}

}  // namespace
}  // namespace test
