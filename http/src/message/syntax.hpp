// The small grammar that the parts of a message share (RFC 9110, section 5.6).
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dunlin::detail {

constexpr bool is_digit(char c) noexcept {
  return c >= '0' && c <= '9';
}

constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool is_alphanumeric(char c) noexcept {
  return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
}

constexpr bool is_control(char c) noexcept {
  return static_cast<unsigned char>(c) < 0x20 || c == 0x7f;
}

constexpr bool is_ascii(char c) noexcept {
  return static_cast<unsigned char>(c) < 0x80;
}

constexpr bool is_token(std::string_view text) noexcept {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_alphanumeric(c) || std::string_view("-!#$%&'*+.^_`|~").contains(c);
  });
}

constexpr bool equal_in_any_case(std::string_view a, std::string_view b) noexcept {
  return a.size() == b.size() && std::ranges::equal(a, b, {}, to_lower, to_lower);
}

/// Without the spaces and tabs at its ends.
constexpr std::string_view trim(std::string_view text) noexcept {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

/// Returns what comes before the first `separator`, or all of `rest`, and leaves in `rest` what comes after.
constexpr std::string_view take_until(std::string_view& rest, char separator) noexcept {
  const std::string_view first = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(first.size() + 1, rest.size()));
  return first;
}

/// Whether a comma-separated `list` has `token`.
constexpr bool has_token(std::string_view list, std::string_view token) noexcept {
  while (!list.empty()) {
    if (equal_in_any_case(trim(take_until(list, ',')), token)) return true;
  }
  return false;
}

/// Undoes percent-encoding. A "%" without two hex digits stays as it is.
std::string percent_decode(std::string_view text);

/// Encodes every byte but letters, digits, "-._~" and `kept`.
std::string percent_encode(std::string_view text, std::string_view kept);

/// The same, for text that may be partly encoded already: a "%" with two hex digits stays as it is.
std::string encode_for_url(std::string_view text, std::string_view kept);

std::string in_lower_case(std::string_view text);

/// Digits and nothing else.
inline std::optional<std::uint64_t> parse_decimal(std::string_view text) noexcept {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace dunlin::detail
