// The handshake's key, and a client's masks.
#pragma once

#include <string>
#include <string_view>

#include "codec/ws/frame.hpp"

namespace dunlin::http::detail::ws {

/// For Sec-WebSocket-Key.
std::string make_handshake_key();
/// Whether it is 16 bytes in base64.
bool is_handshake_key(std::string_view key) noexcept;
/// For Sec-WebSocket-Accept.
std::string answer_to_key(std::string_view key);

/// One that cannot be foreseen, or a page's script could choose the bytes that a proxy sees.
MaskKey make_mask_key();

}  // namespace dunlin::http::detail::ws
