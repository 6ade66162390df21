#include "support/websocket.hpp"

#include <dunlin/http/test.hpp>

#include "codec/ws/keys.hpp"
#include "support/certificates.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace test {
namespace {

using http::CloseStatus;
using http::WebSocket;

/// Hands the server's end of each connection to the test, and holds it open.
struct Exposed {
  explicit Exposed(const Context& ctx, const http::WebSocketOptions& options = {},
                   const http::ServeOptions& serving = {})
      : server(
            ctx,
            [this, options](http::Request& req) {
              return http::websocket(req, options, [this](const Context& own, const WebSocket& socket) {
                sockets.send(socket);
                own.wait();
                return own.check();
              });
            },
            serving) {}

  const Chan<WebSocket> sockets{10};
  HttpServer server;
};

GO_TEST(WebSocket, TheClientTalksToBothStylesWithAndWithoutTls) {
  const Authority authority;
  const HttpServer plain(ctx, ws_echo({.protocols = {"chat"}}));
  const HttpServer secure(ctx, ws_echo({.protocols = {"chat"}}), {.tls = authority.server(ctx)});
  for (const std::string_view style : both_styles) {
    for (const std::string& url : {ws_url(plain, style), fmt::format("WSS://{}{}", secure.address(), style)}) {
      const WebSocket socket =
          must(http::dial_websocket(ctx, url, {.protocols = {"other", "chat"}, .tls = authority.client(ctx)}));
      EXPECT_EQ(socket.protocol(), "chat");
      for (const http::Message& message : {http::Message{"café"}, {"", true}, {counted_bytes(1'000'001), true}}) {
        must(socket.send(ctx, message));
        EXPECT_TRUE(must(socket.recv(ctx)) == message);
      }
      EXPECT_EQ(socket.close_status(), std::nullopt);
      socket.close(4000, "done");
      EXPECT_FAILS(socket.recv(ctx), Errc::closed);
      EXPECT_EQ(must(socket.wait(ctx)), (CloseStatus{4000, "done"}));
    }
  }
}

GO_TEST(WebSocket, MiddlewareSeesTheHandshakeAndALoopSeesItsRequest) {
  const CapturedLog log;
  http::Router app;
  app.use(http::access_log()).use(http::request_id()).use(http::timeout(1ns));
  app.get("/{name}", [](http::Request& req) {
    return http::websocket(req, [&req](const Context& own, const WebSocket& socket) {
      EXPECT_EQ(req.remote_address(), socket.remote_address());
      return socket.send(own, fmt::format("{} {}", req.param("name"), *own.value(http::request_id_key)));
    });
  });
  const HttpServer server(ctx, std::move(app));
  RawClient client = server.connect();
  client.send(request("GET", "/") + request("GET", "/ann", upgrade_lines));
  EXPECT_EQ(client.read().status, 404);
  const std::string id = client.read().header("x-request-id");
  EXPECT_EQ(read_ws_frame(client).second, "ann " + id);
  EXPECT_EQ(read_ws_frame(client).second, big_endian(1000, 2));
  EXPECT_THAT(log.next(ctx) + log.next(ctx), HasSubstr(R"("status":101)"));
}

GO_TEST(WebSocket, WhatEndsAHandlerChoosesTheCloseCode) {
  const auto code_after = [&](Result<> (*outcome)()) {
    const HttpServer server(ctx, [&](http::Request& req) {
      const auto on_message = [&](const Context&, const WebSocket&, const http::Message&) { return outcome(); };
      if (req.path() != "/loop") return http::hibernating_websocket(req, {.on_message = on_message});
      return http::websocket(req, [&](const Context&, const WebSocket&) { return outcome(); });
    });
    RawSocket loop(ctx, server, "/loop");
    RawSocket handler(ctx, server);
    handler.send(ws_text("go"));
    const std::string payload = loop.next().second;
    EXPECT_EQ(handler.next().second, payload);
    return fmt::format("{}{}", from_big_endian(payload.substr(0, 2)), payload.substr(2));
  };
  const std::string log = stderr_of([&] {
    EXPECT_EQ(code_after([]() -> Result<> { return fail(Errc::eof, "of a backend"); }), "1011");
    EXPECT_EQ(code_after([]() -> Result<> { return http::fail(403, " not yours"); }), "1008 not yours");
    EXPECT_EQ(code_after([]() -> Result<> { return fail(std::errc::io_error, "secret"); }), "1011");
    EXPECT_EQ(code_after([]() -> Result<> { throw std::runtime_error("on purpose"); }), "1011");
  });
  EXPECT_THAT(log, AllOf(HasSubstr("secret"), HasSubstr("on purpose"), Not(HasSubstr("not yours"))));
  EXPECT_EQ(stats().panics, 2);
}

GO_TEST(WebSocket, HandlersHibernateAndHearOfEveryKindOfEnd) {
  const Chan<CloseStatus> closed(1);
  const HttpServer server(ctx, [&](http::Request& req) {
    return http::hibernating_websocket(
        req, {.on_open =
                  [](const Context& own, const WebSocket& socket) {
                    EXPECT_FAILS(socket.recv(own), std::errc::operation_not_supported);
                    return socket.send(own, "welcome");
                  },
              .on_close = [&](const Context& own, const WebSocket&,
                              const CloseStatus& status) { must(closed.send(own, status)); }});
  });
  const auto status_after = [&](auto end) {
    RawSocket socket(ctx, server);
    EXPECT_EQ(socket.next_text(), "welcome");
    wait_until([] { return stats().goroutines == 3 && dump_goroutines().contains("hibernating"); });
    end(socket);
    socket.conn.close();
    return must(closed.recv(ctx));
  };
  EXPECT_EQ(status_after([](RawSocket& socket) { socket.send(ws_close(4001, "bye")); }), (CloseStatus{4001, "bye"}));
  EXPECT_EQ(status_after([](RawSocket& socket) { socket.send(ws_text("\xff")); }).code, 1007);
  EXPECT_EQ(status_after([](RawSocket&) {}).code, 1006);
  EXPECT_EQ(status_after([](RawSocket& socket) { reset(socket.conn); }).code, 1006);
}

GO_TEST(WebSocket, ManyGoroutinesSendWholeMessagesInOrderAndFailCleanlyAfterTheClose) {
  constexpr int senders = 8;
  const Exposed exposed(ctx);
  RawSocket raw(ctx, exposed.server);
  const WebSocket socket = must(exposed.sockets.recv(ctx));
  const auto message = [](int sender, unsigned count) {
    return static_cast<char>(sender) + counted_bytes(count % 50 == 0 ? 70'000 : count % 300, count);
  };
  WaitGroup sending;
  for (int sender = 0; sender < senders; ++sender) {
    sending.go([&, sender] {
      Result<> sent;
      for (unsigned count = 0; sent; ++count) sent = socket.send_binary(ctx, message(sender, count));
      EXPECT_FAILS(sent, Errc::closed);
    });
  }
  std::array<unsigned, senders> counts{};
  for (int i = 0;; ++i) {
    if (i == scaled(5000)) raw.send(ws_close(1000));
    const auto [first_byte, payload] = raw.next();
    if (first_byte == (op::last | op::close)) break;
    EXPECT_TRUE(payload == message(payload[0], counts.at(static_cast<unsigned char>(payload[0]))++));
  }
  raw.conn.close();
  EXPECT_EQ(must(socket.wait(ctx)).code, 1000);
  EXPECT_FAILS(socket.send(ctx, "later"), Errc::closed);
  EXPECT_FAILS(socket.recv(ctx), Errc::eof);
}

GO_TEST(WebSocket, WhatDidNotFitTheSocketFollowsWithNobodyWaitingForIt) {
  const Exposed exposed(ctx);
  RawSocket raw(ctx, exposed.server);
  const WebSocket socket = must(exposed.sockets.recv(ctx));
  unsigned sent = 0;
  for (; !dump_goroutines().contains("network write"); wait_until_others_park()) {
    must(socket.send_binary(ctx, counted_bytes(27'000, sent++)));
    wait_until([&] { return !dump_goroutines().contains("turn on a socket"); });
  }
  for (unsigned i = 0; i < sent; ++i) ASSERT_TRUE(raw.next().second == counted_bytes(27'000, i));
}

GO_TEST(WebSocket, AReceiveThatTimesOutLosesNothing) {
  const Exposed exposed(ctx);
  RawSocket raw(ctx, exposed.server);
  const WebSocket socket = must(exposed.sockets.recv(ctx));
  raw.send(ws_frame(op::text, "first half, "));
  EXPECT_FAILS(socket.recv(ctx.with_timeout(5ms)), Errc::deadline_exceeded);
  raw.send(ws_frame(op::last | op::continuation, "second half"));
  EXPECT_EQ(must(socket.recv(ctx)).data, "first half, second half");
}

GO_TEST(WebSocket, ASilentPeerIsPingedAndThenDropped) {
  const Exposed patient(ctx, {.limits = {.ping_interval = 1ms, .pong_timeout = 1h}});
  RawSocket alive(ctx, patient.server);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(alive.next().first, op::last | op::ping);
    alive.send(ws_frame(op::last | op::pong));
  }

  const Exposed strict(ctx, {.limits = {.ping_interval = 100ms, .pong_timeout = 1ms}});
  const RawSocket silent(ctx, strict.server);
  const WebSocket socket = must(strict.sockets.recv(ctx));
  EXPECT_FAILS(socket.recv(ctx), std::errc::timed_out);
  EXPECT_EQ(must(socket.wait(ctx)).code, 1006);
}

GO_TEST(WebSocket, APeerThatLeavesIsFoundOutThoughItsMessagesAreNeverRead) {
  const Exposed exposed(ctx, {.limits = {.ping_interval = 5ms, .pong_timeout = 1h}});
  RawSocket(ctx, exposed.server).send(ws_text("one") + ws_text("two") + ws_text("three"));
  EXPECT_EQ(must(must(exposed.sockets.recv(ctx)).wait(ctx)).code, 1006);
}

GO_TEST(WebSocket, APeerThatNeitherReadsNorAnswersIsDropped) {
  const Exposed exposed(ctx, {.limits = {.write_timeout = 200ms, .close_timeout = 1ms}});
  const RawSocket deaf(ctx, exposed.server);
  const WebSocket stuck = must(exposed.sockets.recv(ctx));
  EXPECT_FAILS(stuck.send_binary(ctx, std::string(overflowing_size, 'x')), Errc::deadline_exceeded);
  EXPECT_FAILS(stuck.recv(ctx), std::errc::timed_out);

  const RawSocket mute(ctx, exposed.server);
  const WebSocket socket = must(exposed.sockets.recv(ctx));
  socket.close();
  EXPECT_EQ(must(socket.wait(ctx)).code, 1000);
}

GO_TEST(WebSocket, APingThatWaitsBehindAMessageIsNotHeldAgainstThePeer) {
  const Exposed exposed(ctx, {.limits = {.ping_interval = 300ms, .pong_timeout = 1ms}});
  const std::string large(overflowing_size, 'x');
  RawSocket slow(ctx, exposed.server);
  const WebSocket socket = must(exposed.sockets.recv(ctx));
  WaitGroup sending;
  sending.go([&] { std::ignore = socket.send_binary(ctx, large); });
  EXPECT_FAILS(socket.wait(ctx.with_timeout(500ms)), Errc::deadline_exceeded);
  slow.conn.close();
}

GO_TEST(WebSocket, OneThatIgnoresMessagesStillAnswersWhatFollowsThem) {
  const Exposed exposed(ctx);
  RawSocket raw(ctx, exposed.server);
  raw.send(ws_text("one") + ws_text("two") + ws_text("three") + ws_close(4000));
  must(exposed.sockets.recv(ctx)).ignore_messages();
  EXPECT_EQ(raw.next_close(), 4000);
}

GO_TEST(WebSocket, AHangUpEndsTheContextOfAHandlerThatIsParked) {
  const Chan<int> entered(1);
  const Chan<CloseStatus> closed(1);
  const auto wait = [&](const Context& own, const WebSocket&, const http::Message&) {
    entered.send(1);
    return sleep(own, 1h);
  };
  const auto report = [&](const Context&, const WebSocket&, const CloseStatus& status) { closed.send(status); };
  const HttpServer server(ctx, [&](http::Request& req) {
    return http::hibernating_websocket(req, {.on_message = wait, .on_close = report});
  });
  RawSocket raw(ctx, server);
  raw.send(ws_text("wait"));
  must(entered.recv(ctx));
  raw.send(ws_close(4000)).conn.close();
  EXPECT_EQ(must(closed.recv(ctx)).code, 4000);
}

// The reader waits only a second for the loop, and a dump can take longer than that.
DUNLIN_TEST(WebSocket, ThePeersCloseStandsThoughTheLoopReturnsBeforeItIsAnswered, .fake_clock = true) {
  const Chan<int> go_on;
  const HttpServer server(ctx, [&](http::Request& req) {
    return http::websocket(req, [&](const Context& own, const WebSocket&) { return go_on.send(own, 1); });
  });
  RawSocket raw(ctx, server);
  raw.send(ws_text("bye") + ws_close(4001));
  wait_until([] { return dump_goroutines().contains("condition"); });
  std::ignore = go_on.try_recv();
  EXPECT_EQ(raw.next_close(), 4001);
}

GO_TEST(WebSocket, ItIsNeitherIdleNorEvicted) {
  const HttpServer server(ctx, ws_echo(), {.idle_timeout = 1ms, .max_connections = 2});
  RawSocket loop(ctx, server, "/loop");
  RawSocket handler(ctx, server);
  RawClient next = server.connect();
  EXPECT_FAILS(read_some(ctx.with_timeout(300ms), next.send(request("GET", "/")).conn), Errc::deadline_exceeded);
  for (RawSocket* socket : {&loop, &handler}) {
    socket->send(ws_text("still here"));
    EXPECT_EQ(socket->next_text(), "still here");
  }
  loop.conn.close();
  EXPECT_EQ(next.read().status, 426);
}

GO_TEST(WebSocket, ADrainCloses1001AndDeliversWhatCrossedIt) {
  Exposed exposed(ctx, {}, {.drain_timeout = 1h});
  RawSocket raw(ctx, exposed.server);
  const WebSocket socket = must(exposed.sockets.recv(ctx));
  exposed.server.begin_drain();
  EXPECT_EQ(raw.next_close(), 1001);
  EXPECT_TRUE(raw.send(ws_text("crossed") + ws_close(1001)).sees_close());
  EXPECT_EQ(must(socket.recv(ctx)).data, "crossed");
  raw.conn.close();
  EXPECT_OK(exposed.server.stop());

  HttpServer server(ctx, ws_echo(), {.drain_timeout = 1h});
  for (const WebSocket& client :
       {must(http::dial_websocket(ctx, ws_url(server, "/loop"))), must(http::dial_websocket(ctx, ws_url(server)))}) {
    EXPECT_OK(server.stop());
    EXPECT_FAILS(client.recv(ctx), Errc::eof);
    EXPECT_EQ(client.close_status().value().code, 1001);
  }
}

GO_TEST(WebSocket, TheDrainTimeoutCutsOffAHandler) {
  const Chan<int> entered(1);
  const auto stubborn = [&](const Context& own, const WebSocket&, const http::Message&) {
    entered.send(1);
    return sleep(own, 1h);
  };
  HttpServer server(ctx, [&](http::Request& req) { return http::hibernating_websocket(req, {.on_message = stubborn}); },
                    {.drain_timeout = 1ms});
  RawSocket socket(ctx, server);
  socket.send(ws_text("go"));
  must(entered.recv(ctx));
  EXPECT_FAILS(server.stop(), Errc::deadline_exceeded);
}

GO_TEST(WebSocket, BadOptionsAndUrlsAreNamed) {
  EXPECT_THAT(message_of(http::dial_websocket(ctx, "ftp://localhost")), HasSubstr("ws://"));
  EXPECT_THAT(message_of(http::dial_websocket(ctx, "ws://localhost", {.protocols = {"a b"}})), HasSubstr("\"a b\""));
  EXPECT_THAT(stderr_of([&] { must(http::call_handler(ctx, ws_echo({.limits = {.ping_interval = 0s}}), {})); }),
              HasSubstr("ping_interval"));
}

/// Dials a server that the test plays itself, which answers with `lines` and the right key, and then `frames`.
struct Impersonation {
  Impersonation(const Context& ctx, std::string_view lines, std::string_view frames = {}) {
    net::Listener listener = must(net::listen(ctx, "127.0.0.1:0"));
    WaitGroup dialing;
    dialing.go(
        [&] { socket.emplace(http::dial_websocket(ctx, fmt::format("ws://ann:pw@{}/a b", listener.address()))); });
    server = std::make_unique<RawClient>(ctx, must(listener.accept(ctx)));
    std::string key;
    for (std::string line; !(line = server->read_line()).empty(); asked += line + "\n") {
      if (line.starts_with("Sec-WebSocket-Key: ")) key = line.substr(line.find(' ') + 1);
    }
    server->send(
        fmt::format("{}Sec-WebSocket-Accept: {}\r\n\r\n{}", lines, http::detail::ws::answer_to_key(key), frames));
  }

  std::optional<Result<WebSocket>> socket;
  std::unique_ptr<RawClient> server;
  std::string asked;
};

const std::string acceptance = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: upgrade\r\n";

GO_TEST(WebSocketClient, MasksEachFrameAfreshAndClosesWhenItIsDropped) {
  Impersonation both(ctx, acceptance, ws_frame(op::last | op::text, "early", false));
  EXPECT_THAT(both.asked, AllOf(StartsWith("GET /a%20b HTTP/1.1"), HasSubstr("Authorization: Basic YW5uOnB3")));
  EXPECT_EQ(must(both.socket->value().recv(ctx)).data, "early");
  for (int i = 0; i < 2; ++i) must(both.socket->value().send(ctx, "same"));
  EXPECT_NE(both.server->read_exactly(10), both.server->read_exactly(10));

  both.server->send(ws_frame(op::last | op::ping, "there?", false));
  EXPECT_EQ(read_ws_frame(*both.server, true), std::pair(op::last | op::pong, std::string("there?")));
  both.socket.reset();
  EXPECT_EQ(read_ws_frame(*both.server, true), std::pair(op::last | op::close, big_endian(1000, 2)));
}

GO_TEST(WebSocketClient, RefusesWhatIsNoTrueAcceptanceAndAMaskedFrame) {
  const auto complaint = [&](const std::string& lines) { return message_of(*Impersonation(ctx, lines).socket); };
  EXPECT_THAT(complaint("HTTP/1.1 403 No\r\n"), AllOf(HasSubstr("403 Forbidden"), Not(HasSubstr("pw"))));
  EXPECT_THAT(complaint("HTTP/1.1 101 Other\r\nUpgrade: h2c\r\nConnection: upgrade\r\n"), HasSubstr("something else"));
  EXPECT_THAT(complaint(acceptance + "Sec-WebSocket-Accept: wrong\r\n"), HasSubstr("Accept"));
  EXPECT_THAT(complaint(acceptance + "Sec-WebSocket-Protocol: chat\r\n"), HasSubstr("subprotocol"));
  EXPECT_THAT(complaint(acceptance + "Sec-WebSocket-Extensions: permessage-deflate\r\n"), HasSubstr("extension"));

  const Impersonation both(ctx, acceptance, ws_text("masked"));
  EXPECT_FAILS(both.socket->value().recv(ctx), std::errc::protocol_error);
  EXPECT_THAT(read_ws_frame(*both.server, true).second, StartsWith(big_endian(1002, 2)));
}

}  // namespace
}  // namespace test
