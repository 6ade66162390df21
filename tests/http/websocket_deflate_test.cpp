// permessage-deflate. The frames in hexadecimal are from RFC 7692, section 7.2.3.

#include <random>

#include "support/deflate.hpp"
#include "support/websocket.hpp"

namespace test::ws_deflate {
namespace {

using namespace std::string_literals;

constexpr int squeezed = 0x40;

std::string payload_of(std::string_view message) {
  const std::string flushed = deflated(message, raw_format, Z_SYNC_FLUSH);
  return flushed.substr(0, flushed.size() - 4);
}

std::string offer(RawClient& peer, std::string_view extensions) {
  const Reply reply =
      peer.ask(request("GET", "/", fmt::format("{}Sec-WebSocket-Extensions: {}\r\n", upgrade_lines, extensions)));
  EXPECT_EQ(reply.status, 101);
  return reply.headers.contains("sec-websocket-extensions") ? reply.header("sec-websocket-extensions") : "";
}

GO_TEST(WebSocketDeflate, TheFirstSoundOfferIsTaken) {
  const HttpServer server(ctx, ws_echo({.compress = true}));
  const std::string terms = "permessage-deflate; server_no_context_takeover; client_no_context_takeover";
  for (const auto& [offered, agreed] : std::map<std::string, std::string>{
           {"permessage-deflate; client_max_window_bits", terms},
           {"x-other, permessage-deflate; server_max_window_bits=7, permessage-deflate; server_max_window_bits=\"8\"",
            terms + "; server_max_window_bits=8"},
           {"permessage-deflate; server_max_window_bits", ""},
           {"permessage-deflate; unknown", ""},
           {"permessage-deflate; client_no_context_takeover; client_no_context_takeover", ""}}) {
    RawClient peer(ctx, server.address());
    EXPECT_EQ(offer(peer, offered), agreed);
  }
  const HttpServer plain(ctx, ws_echo());
  RawClient peer(ctx, plain.address());
  EXPECT_EQ(offer(peer, "permessage-deflate"), "");
}

GO_TEST(WebSocketDeflate, EveryFormOfTheStandardIsRead) {
  const HttpServer server(ctx, ws_echo({.compress = true}));
  RawClient peer(ctx, server.address());
  offer(peer, "permessage-deflate");
  for (const std::string& payload : {"\xf2\x48\xcd\xc9\xc9\x07\x00"s, "\x00\x05\x00\xfa\xff\x48\x65\x6c\x6c\x6f\x00"s,
                                     "\xf3\x48\xcd\xc9\xc9\x07\x00\x00"s, "\xf3\x48\xcd\xc9\xc9\x07\x00"s,
                                     "\xf2\x48\x05\x00\x00\x00\xff\xff\xca\xc9\xc9\x07\x00"s}) {
    peer.send(ws_frame(squeezed | op::text, payload.substr(0, 3)) +
              ws_frame(op::last | op::continuation, payload.substr(3)));
    EXPECT_EQ(read_ws_frame(peer), std::pair(op::last | op::text, "Hello"s));
  }
  peer.send(ws_frame(op::last | squeezed | op::text, "\0"s));
  EXPECT_EQ(read_ws_frame(peer), std::pair(op::last | op::text, ""s));
}

GO_TEST(WebSocketDeflate, TheLimitAndTheRulesHoldAfterInflating) {
  const HttpServer server(ctx, ws_echo({.limits = {.max_message = 100'000}, .compress = true}));
  constexpr int whole = op::last | squeezed | op::text;
  for (const auto& [frames, code] : std::vector<std::pair<std::string, std::uint64_t>>{
           {ws_frame(whole, payload_of(std::string(100'001, 'x'))), 1009},
           {ws_frame(whole, payload_of("\xff")), 1007},
           {ws_frame(whole, "\xff\xff"), 1007},
           {ws_frame(whole, "\x00\x40\x00\xbf\xff"s), 1007},
           {ws_frame(op::last | squeezed | op::ping), 1002},
           {ws_frame(op::text) + ws_frame(op::last | squeezed | op::continuation), 1002}}) {
    RawClient peer(ctx, server.address());
    offer(peer, "permessage-deflate");
    EXPECT_EQ(from_big_endian(read_ws_frame(peer.send(frames)).second.substr(0, 2)), code);
  }
}

GO_TEST(WebSocketDeflate, BothEndsCompressWhatGainsFromIt) {
  const HttpServer server(ctx, ws_echo({.compress = true}));
  const http::WebSocket socket = must(http::dial_websocket(ctx, ws_url(server), {.compress = true}));
  std::minstd_rand random(
      1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): the same bytes in every run
  for (const std::size_t size : {0U, 63U, 64U, 16'384U, 16'385U, 1U << 20}) {
    for (const unsigned alphabet : {1U, 16U, 256U}) {
      http::Message message{std::string(size, '\0'), true};
      for (char& each : message.data) each = static_cast<char>(random() % alphabet);
      must(socket.send(ctx, message));
      EXPECT_TRUE(must(socket.recv(ctx)) == message) << size << ' ' << alphabet;
    }
  }
  RawClient peer(ctx, server.address());
  offer(peer, "permessage-deflate");
  const auto [first_byte, payload] = read_ws_frame(peer.send(ws_text(std::string(10'000, 'x'))));
  EXPECT_EQ(first_byte, op::last | squeezed | op::text);
  EXPECT_LT(payload.size(), 100);
}

}  // namespace
}  // namespace test::ws_deflate
