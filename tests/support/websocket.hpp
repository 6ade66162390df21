// One end of a WebSocket that sends exactly the frames it is told to, and shares no code with the library's.
#pragma once

#include "support/http.hpp"

namespace test {

namespace op {
inline constexpr int continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10;
inline constexpr int last = 0x80;
}  // namespace op

/// From RFC 6455, section 1.3.
inline constexpr std::string_view upgrade_lines =
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
    "Sec-WebSocket-Version: 13\r\n";

/// `first_byte` is the opcode and the flags.
inline std::string ws_frame(int first_byte, std::string_view payload = {}, bool masked = true) {
  constexpr std::string_view key = "\x37\xfa\x21\x3d";
  const std::size_t size = payload.size();
  const unsigned mask_bit = masked ? 0x80 : 0;
  std::string frame = big_endian(first_byte, 1);
  frame += size < 126     ? big_endian(mask_bit | size, 1)
           : size < 65536 ? big_endian(mask_bit | 126, 1) + big_endian(size, 2)
                          : big_endian(mask_bit | 127, 1) + big_endian(size, 8);
  if (!masked) return frame.append(payload);
  frame += key;
  for (std::size_t i = 0; i < size; ++i) frame += static_cast<char>(payload[i] ^ key[i % 4]);
  return frame;
}

inline std::string ws_text(std::string_view text) {
  return ws_frame(op::last | op::text, text);
}

inline std::string ws_close(int code, std::string_view reason = {}) {
  return ws_frame(op::last | op::close, big_endian(code, 2).append(reason));
}

/// Reads one frame, which must have the shortest length that will do. Gives its first byte, and its payload unmasked.
inline std::pair<int, std::string> read_ws_frame(RawClient& peer, bool masked = false) {
  const std::string start = peer.read_exactly(2);
  EXPECT_EQ((start[1] & 0x80) != 0, masked);
  std::uint64_t size = start[1] & 0x7f;
  if (size >= 126) {
    const std::uint64_t least = size == 126 ? 126 : 65536;
    size = from_big_endian(peer.read_exactly(size == 126 ? 2 : 8));
    EXPECT_GE(size, least);
  }
  const std::string key = masked ? peer.read_exactly(4) : "";
  std::string payload = peer.read_exactly(size);
  for (std::size_t i = 0; masked && i < size; ++i) payload[i] = static_cast<char>(payload[i] ^ key[i % 4]);
  return {static_cast<unsigned char>(start[0]), payload};
}

class RawSocket : public RawClient {
 public:
  RawSocket(const Context& ctx, const Serving& server, std::string_view target = "/")
      : RawClient(ctx, server.address()) {
    if (ask(request("GET", target, upgrade_lines)).status != 101) throw std::runtime_error("the upgrade was refused");
  }

  std::pair<int, std::string> next() { return read_ws_frame(*this); }

  std::string next_text() {
    const auto [first_byte, payload] = next();
    EXPECT_EQ(first_byte, op::last | op::text);
    return payload;
  }

  /// The code of the next frame, which is a Close.
  int next_close() {
    const auto [first_byte, payload] = next();
    EXPECT_EQ(first_byte, op::last | op::close);
    return payload.empty() ? http::CloseStatus::no_code : static_cast<int>(from_big_endian(payload.substr(0, 2)));
  }
};

inline Result<> echo_loop(const Context& ctx, const http::WebSocket& socket) {
  for (;;) {
    const http::Message message = DUNLIN_TRY(socket.recv(ctx));
    DUNLIN_TRY(socket.send(ctx, message));
  }
}

/// Echoes from a loop at "/loop", and from a handler anywhere else.
inline HttpServer::Handler ws_echo(const http::WebSocketOptions& options = {}) {
  return [options](http::Request& req) {
    if (req.path() == "/loop") return http::websocket(req, options, echo_loop);
    const auto echo = [](const Context& ctx, const http::WebSocket& socket, const http::Message& message) {
      return socket.send(ctx, message);
    };
    return http::hibernating_websocket(req, options, {.on_message = echo});
  };
}

inline constexpr std::array<std::string_view, 2> both_styles = {"/loop", "/handler"};

inline std::string ws_url(const Serving& server, std::string_view target = "/") {
  return fmt::format("ws://{}{}", server.address(), target);
}

}  // namespace test
