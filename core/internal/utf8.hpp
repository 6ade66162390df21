#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dunlin::detail {

/// How much of `text` is whole characters, if it is UTF-8 that may be cut short; otherwise nothing.
std::optional<std::size_t> measure_utf8(std::string_view text) noexcept;

inline bool is_utf8(std::string_view text) noexcept {
  return measure_utf8(text) == text.size();
}

/// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string scrub_utf8(std::string text);

}  // namespace dunlin::detail
