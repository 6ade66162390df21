// WebSocket text, events and JSON must be UTF-8, and what a client sends need not be.
#pragma once

#include <string>
#include <string_view>

namespace dunlin {

[[nodiscard]] bool is_utf8(std::string_view text) noexcept;

/// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
[[nodiscard]] std::string scrub_utf8(std::string text);

}  // namespace dunlin
