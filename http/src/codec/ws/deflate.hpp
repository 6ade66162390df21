// permessage-deflate (RFC 7692). No I/O happens here.
//
// Neither side may refer to an earlier message. That costs some compression, but a connection then holds none of zlib's
// 300 KB between messages, and a broadcast is compressed once. Each thread has one compressor and one decompressor.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dunlin::http::detail::ws {

/// The logarithm of how far back this side's messages may refer. Zero if there is no compression.
using WindowBits = std::uint8_t;
inline constexpr WindowBits widest_window = 15;

/// What a server answers and a client offers, without the limit on the window.
inline constexpr std::string_view deflate_terms =
    "permessage-deflate; server_no_context_takeover; client_no_context_takeover";

/// One element of Sec-WebSocket-Extensions.
struct DeflateParameters {
  /// Nothing for another extension, or for a parameter that is unknown, repeated or out of range.
  static std::optional<DeflateParameters> parse(std::string_view extension);

  bool server_forgets = false;
  bool client_forgets = false;
  std::optional<WindowBits> server_window = {};
  std::optional<WindowBits> client_window = {};
};

/// Empty if the message is better sent as it is.
std::string deflate_message(std::string_view message, WindowBits window);

/// Returns the message's size, and stops soon after that has passed `limit`. If the size is more than `room` has, what
/// is left in `room` means nothing. Nothing if the payload is malformed.
std::optional<std::size_t> inflate_message(std::string_view payload, std::span<char> room, std::size_t limit);

}  // namespace dunlin::http::detail::ws
