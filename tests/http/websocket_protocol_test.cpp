// Each MUST that RFC 6455 puts on a server. A test's name begins with its section.
#include "support/certificates.hpp"
#include "support/websocket.hpp"

namespace test {
namespace {

std::string without(std::string_view name) {
  std::string lines(upgrade_lines);
  const std::size_t start = lines.find(name);
  return lines.erase(start, lines.find('\n', start) + 1 - start);
}

/// In both styles, the server answers `frames` with a Close of `code`, says nothing more, and closes TCP.
void expect_failure(const Context& ctx, std::string_view frames, int code, const http::WebSocketOptions& options = {}) {
  const HttpServer server(ctx, ws_echo(options));
  for (const std::string_view style : both_styles) {
    RawSocket socket(ctx, server, style);
    socket.send(std::string(frames) + ws_text("too late") + ws_frame(op::last | op::ping));
    EXPECT_EQ(socket.next_close(), code) << testing::PrintToString(frames.substr(0, 20));
    EXPECT_TRUE(socket.sees_close());
  }
}

GO_TEST(Rfc6455, S4_2_1_AHandshakeThatLacksAnyPartIsRefused) {
  const HttpServer server(ctx, ws_echo());
  const auto status = [&](std::string_view lines) { return server.ask(request("GET", "/", lines)).status; };
  EXPECT_EQ(server.ask(request("POST", "/", upgrade_lines)).status, 405);
  EXPECT_EQ(server.ask(fmt::format("GET / HTTP/1.0\r\nHost: a\r\n{}\r\n", upgrade_lines)).status, 400);
  EXPECT_EQ(server.ask(fmt::format("GET / HTTP/1.1\r\n{}\r\n", upgrade_lines)).status, 400);
  EXPECT_EQ(server.ask(request("GET", "/", upgrade_lines, "a body")).status, 400);
  EXPECT_EQ(status(without("Upgrade:") + "Upgrade: h2c\r\n"), 426);
  for (const char* name : {"Connection:", "Sec-WebSocket-Key:", "Sec-WebSocket-Version:"}) {
    EXPECT_EQ(status(without(name)), 400) << name;
  }
  for (const char* key : {"", "c2hvcnQ=", "dGhlIHNhbXBsZSBub25jZQAA", "dGhlIHNhbXBsZSBub25jZ!=="}) {
    EXPECT_EQ(status(fmt::format("{}Sec-WebSocket-Key: {}\r\n", without("Sec-WebSocket-Key:"), key)), 400) << key;
  }
}

GO_TEST(Rfc6455, S4_2_1_NamesAndTokensMatchInAnyCaseAndInLists) {
  const Reply reply =
      HttpServer(ctx, ws_echo())
          .ask(request("GET", "/",
                       "upgrade: WebSocket\r\nconnection: keep-alive, UPGRADE\r\nsec-websocket-version: 13\r\n"
                       "sec-websocket-key:  dGhlIHNhbXBsZSBub25jZQ== \r\n"));
  EXPECT_EQ(reply.header("sec-websocket-accept"), "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}

GO_TEST(Rfc6455, S4_2_2_TheAcceptanceHasItsFieldsAndNoBody) {
  const Reply reply = HttpServer(ctx, ws_echo()).ask(request("GET", "/", upgrade_lines));
  EXPECT_EQ(reply.status, 101);
  EXPECT_THAT(reply.headers, testing::UnorderedElementsAre(
                                 testing::Pair("upgrade", "websocket"), testing::Pair("connection", "Upgrade"),
                                 testing::Pair("sec-websocket-accept", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=")));
}

GO_TEST(Rfc6455, S4_2_2_TlsComesFirstAndCarriesEverything) {
  const Authority authority;
  const HttpServer server(ctx, ws_echo(), {.tls = authority.server(ctx)});
  EXPECT_EQ(server.ask(request("GET", "/", upgrade_lines)).status, 400);
  RawClient client(ctx, must(authority.client(ctx).dial(ctx, server.address().to_string())));
  EXPECT_EQ(client.ask(request("GET", "/", upgrade_lines) + ws_text("secret")).status, 101);
  EXPECT_EQ(read_ws_frame(client).second, "secret");
}

GO_TEST(Rfc6455, S4_2_2_AnOriginThatIsNotAcceptedGets403) {
  const auto status = [&](std::string_view origin, std::vector<std::string> allowed = {}) {
    return HttpServer(ctx, ws_echo({.origins = std::move(allowed)}))
        .ask(request("GET", "/", fmt::format("{}Origin: {}\r\n", upgrade_lines, origin)))
        .status;
  };
  for (const char* own : {"http://test", "https://TEST", "http://test:80"}) EXPECT_EQ(status(own), 101) << own;
  for (const char* other : {"http://other", "http://test:81", "http://test.other", "http://other/test", "null", ""}) {
    EXPECT_EQ(status(other), 403) << other;
  }
  EXPECT_EQ(status("https://app.test", {"https://App.test:443/"}), 101);
  EXPECT_EQ(status("http://app.test", {"https://app.test"}), 403);
  EXPECT_EQ(status("null", {"*"}), 101);
}

GO_TEST(Rfc6455, S4_2_2_AResourceThatIsNotThereGets404) {
  http::Router app;
  app.get("/there", ws_echo());
  EXPECT_EQ(HttpServer(ctx, std::move(app)).ask(request("GET", "/elsewhere", upgrade_lines)).status, 404);
}

GO_TEST(Rfc6455, S4_2_2_ASubprotocolIsOneOfTheClientsOrNone) {
  const HttpServer server(ctx, ws_echo({.protocols = {"v3", "v2"}}));
  const auto chosen = [&](std::string_view offer) {
    const Reply reply = server.ask(request("GET", "/", std::string(upgrade_lines).append(offer)));
    EXPECT_EQ(reply.status, 101);
    EXPECT_LE(reply.headers.count("sec-websocket-protocol"), 1);
    return reply.headers.contains("sec-websocket-protocol") ? reply.header("sec-websocket-protocol") : "none";
  };
  EXPECT_EQ(chosen("Sec-WebSocket-Protocol: v1, v2\r\n"), "v2");
  EXPECT_EQ(chosen("Sec-WebSocket-Protocol: v2\r\nSec-WebSocket-Protocol: v3\r\n"), "v3");
  EXPECT_EQ(chosen("Sec-WebSocket-Protocol: V2, v1\r\n"), "none");
  EXPECT_EQ(chosen(""), "none");
}

GO_TEST(Rfc6455, S4_4_AnotherVersionIsToldOfThisOne) {
  const Reply reply = HttpServer(ctx, ws_echo())
                          .ask(request("GET", "/", without("Sec-WebSocket-Version:") + "Sec-WebSocket-Version: 8\r\n"));
  EXPECT_EQ(reply.status, 426);
  EXPECT_EQ(reply.header("sec-websocket-version"), "13");
}

GO_TEST(Rfc6455, S5_1_AFrameThatIsNotMaskedFails) {
  expect_failure(ctx, ws_frame(op::last | op::text, "bare", false), 1002);
}

// Reading a frame checks that it is not masked, and that its length is the shortest.
GO_TEST(Rfc6455, S5_2_MessagesOfEveryLengthComeBackUnmasked) {
  const HttpServer server(ctx, ws_echo());
  for (const std::string_view style : both_styles) {
    RawSocket socket(ctx, server, style);
    for (const std::size_t size : {0U, 1U, 125U, 126U, 127U, 65'535U, 65'536U, 1U << 20}) {
      socket.send(ws_frame(op::last | op::binary, counted_bytes(size)));
      EXPECT_TRUE(socket.next() == std::pair(op::last | op::binary, counted_bytes(size))) << size;
    }
  }
}

GO_TEST(Rfc6455, S5_2_ReservedBitsAndOpcodesFail) {
  for (const int bit : {0x10, 0x20, 0x40}) expect_failure(ctx, ws_frame(op::last | op::text | bit), 1002);
  for (const int opcode : {3, 4, 5, 6, 7, 11, 12, 13, 14, 15}) expect_failure(ctx, ws_frame(op::last | opcode), 1002);
}

GO_TEST(Rfc6455, S5_2_ALengthThatIsPaddedOrHasItsTopBitFails) {
  expect_failure(ctx, "\x82\xfe" + big_endian(125, 2) + "mask", 1002);
  expect_failure(ctx, "\x82\xff" + big_endian(65'535, 8) + "mask", 1002);
  expect_failure(ctx, "\x82\xff" + big_endian(std::uint64_t{1} << 63, 8) + "mask", 1002);
}

GO_TEST(Rfc6455, S5_4_FragmentsAreJoinedAndControlFramesBetweenThemAreAnsweredAtOnce) {
  const HttpServer server(ctx, ws_echo());
  for (const std::string_view style : both_styles) {
    RawSocket socket(ctx, server, style);
    socket.send(ws_frame(op::text, "caf\xc3") + ws_frame(op::continuation) + ws_frame(op::last | op::ping, "between"));
    EXPECT_EQ(socket.next(), std::pair(op::last | op::pong, std::string("between")));
    for (const char& byte : ws_frame(op::last | op::continuation, "\xa9")) socket.send({&byte, 1});
    EXPECT_EQ(socket.next_text(), "café");
  }
}

GO_TEST(Rfc6455, S5_4_FragmentsOutOfOrderFail) {
  expect_failure(ctx, ws_frame(op::last | op::continuation, "of nothing"), 1002);
  expect_failure(ctx, ws_frame(op::text, "one") + ws_text("inside it"), 1002);
}

GO_TEST(Rfc6455, S5_5_AControlFrameThatIsLongOrFragmentedFails) {
  for (const int opcode : {op::close, op::ping, op::pong}) {
    expect_failure(ctx, ws_frame(op::last | opcode, big_endian(1000, 2) + std::string(124, 'x')), 1002);
    expect_failure(ctx, ws_frame(opcode), 1002);
  }
}

GO_TEST(Rfc6455, S5_5_1_ACloseIsAnsweredAfterTheLastMessageAndTheServerClosesTcp) {
  const HttpServer server(ctx, ws_echo());
  for (const std::string_view style : both_styles) {
    for (const int code : {1000, 1001, 1003, 1007, 1011, 1014, 3000, 4999}) {
      RawSocket socket(ctx, server, style);
      socket.send(ws_text("last") + ws_close(code, "bye") + ws_text("too late"));
      EXPECT_EQ(socket.next_text(), "last");
      EXPECT_EQ(socket.next_close(), code);
      EXPECT_TRUE(socket.sees_close());
    }
  }
}

GO_TEST(Rfc6455, S5_5_1_NoDataFollowsTheServersOwnCloseWhichFitsAControlFrame) {
  const HttpServer server(ctx, [](http::Request& req) {
    return http::websocket(req, [](const Context& own, const http::WebSocket& socket) -> Result<> {
      std::string reason;
      while (reason.size() < 200) reason += "é";
      socket.close(4000, reason);
      EXPECT_FAILS(socket.send(own, "after"), Errc::closed);
      return {};
    });
  });
  RawSocket socket(ctx, server);
  const auto [first_byte, payload] = socket.next();
  EXPECT_EQ(first_byte, op::last | op::close);
  EXPECT_EQ(payload.size(), 124);
  EXPECT_THAT(payload, AllOf(StartsWith(big_endian(4000, 2)), EndsWith("é")));
  EXPECT_TRUE(socket.send(ws_close(4000)).sees_close());
}

GO_TEST(Rfc6455, S5_5_1_ACloseWithHalfACodeOrABadReasonFails) {
  expect_failure(ctx, ws_frame(op::last | op::close, "x"), 1002);
  expect_failure(ctx, ws_close(1000, "\xff"), 1007);
}

GO_TEST(Rfc6455, S5_5_2_EachPingIsAnsweredWithItsDataAndAPongWithNothing) {
  const HttpServer server(ctx, ws_echo());
  RawSocket socket(ctx, server);
  const std::array<std::string, 3> payloads = {"", "\xff", counted_bytes(125)};
  std::string frames = ws_frame(op::last | op::pong, "unasked");
  for (const std::string& payload : payloads) frames += ws_frame(op::last | op::ping, payload);
  socket.send(frames);
  for (const std::string& payload : payloads) EXPECT_EQ(socket.next(), std::pair(op::last | op::pong, payload));
}

GO_TEST(Rfc6455, S5_6_TheServerSendsNoTextThatIsNotUtf8) {
  const HttpServer server(ctx, [](http::Request& req) {
    return http::websocket(req, [](const Context& own, const http::WebSocket& socket) {
      EXPECT_FAILS(socket.send(own, "\xc3"), std::errc::illegal_byte_sequence);
      return socket.send(own, "sound");
    });
  });
  EXPECT_EQ(RawSocket(ctx, server).next_text(), "sound");
}

GO_TEST(Rfc6455, S7_4_ReservedCodesAreNeitherTakenNorSent) {
  for (const int code : {0, 999, 1004, 1005, 1006, 1015, 2999, 5000}) expect_failure(ctx, ws_close(code), 1002);

  const HttpServer server(ctx, ws_echo());
  RawSocket socket(ctx, server);
  socket.send(ws_frame(op::last | op::close));
  EXPECT_EQ(socket.next(), std::pair(op::last | op::close, std::string()));
  const http::WebSocket own = must(http::dial_websocket(ctx, ws_url(server)));
  for (const int code : {1005, 1006, 1015}) EXPECT_THROW(own.close(code), std::invalid_argument);
}

GO_TEST(Rfc6455, S8_1_TextThatIsNotUtf8FailsWithoutWaitingForItsEnd) {
  for (const char* text : {"\xff", "\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "cut short \xe2\x82"}) {
    expect_failure(ctx, ws_text(text), 1007);
  }
  const HttpServer server(ctx, ws_echo());
  RawSocket socket(ctx, server);
  socket.send(ws_frame(op::text, "\xe2\x82") + ws_frame(op::continuation, "x"));
  EXPECT_EQ(socket.next_close(), 1007);
}

GO_TEST(Rfc6455, S9_1_NoExtensionIsAgreedOn) {
  const std::string offer = "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n";
  const Reply reply = HttpServer(ctx, ws_echo()).ask(request("GET", "/", offer + std::string(upgrade_lines)));
  EXPECT_EQ(reply.status, 101);
  EXPECT_FALSE(reply.headers.contains("sec-websocket-extensions"));
}

GO_TEST(Rfc6455, S9_1_AnOfferThatIsMalformedIsRefused) {
  const HttpServer server(ctx, ws_echo());
  const auto status = [&](std::string_view offer) {
    return server.ask(request("GET", "/", fmt::format("{}Sec-WebSocket-{}\r\n", upgrade_lines, offer))).status;
  };
  for (const char* offer : {"Extensions: ;=,\"", "Extensions: a; b=", "Extensions: a;", "Extensions: a; b=\"c d\"",
                            "Extensions: a b", "Protocol: a b"}) {
    EXPECT_EQ(status(offer), 400) << offer;
  }
  for (const char* offer : {"Extensions: a; b = \"c\"; d=1, e", "Protocol: a,, b", "Protocol:"}) {
    EXPECT_EQ(status(offer), 101) << offer;
  }
}

GO_TEST(Rfc6455, S10_4_AMessagePastTheLimitFailsAsSoonAsItIsAnnounced) {
  const http::WebSocketOptions options{.limits = {.max_message = 10}};
  expect_failure(ctx, "\x82\xff" + big_endian(std::uint64_t{1} << 62, 8) + "mask", 1009, options);
  expect_failure(ctx, ws_frame(op::text, "six by") + ws_frame(op::continuation, "five!"), 1009, options);
}

}  // namespace
}  // namespace test
