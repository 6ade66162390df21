/// @file
/// Checking and repairing UTF-8. WebSocket text, events and JSON must be UTF-8, but a client may send any bytes.
#pragma once

#include <string>
#include <string_view>

namespace dunlin {

/// Returns true if all of `text` is valid UTF-8.
[[nodiscard]] bool is_utf8(std::string_view text) noexcept;

/// Returns `text` with each byte that is not part of valid UTF-8 replaced by U+FFFD.
[[nodiscard]] std::string scrub_utf8(std::string text);

}  // namespace dunlin
