#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>

namespace dunlin::detail {

/// Digits that fit a T, and nothing else; but a minus sign may come first if T is signed.
template <std::integral T = std::uint64_t>
std::optional<T> parse_decimal(std::string_view text) noexcept {
  T number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace dunlin::detail
