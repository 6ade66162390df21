#include "message/syntax.hpp"

#include <fmt/format.h>

#include <charconv>

namespace dunlin::http::detail {
namespace {

void append_encoded(std::string& out, char c, std::string_view kept) {
  if (is_alphanumeric(c) || std::string_view("-._~").contains(c) || kept.contains(c)) {
    out += c;
  } else {
    out += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
}

}  // namespace

std::optional<char> leading_escape(std::string_view text) noexcept {
  unsigned char byte = 0;
  if (text.size() < 3 || text[0] != '%' || std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr != &text[1] + 2) {
    return std::nullopt;
  }
  return static_cast<char>(byte);
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  while (!text.empty()) {
    const std::optional<char> escaped = leading_escape(text);
    decoded += escaped.value_or(text.front());
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) append_encoded(encoded, c, kept);
  return encoded;
}

std::string encode_for_url(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (; !text.empty(); text.remove_prefix(1)) append_encoded(encoded, text.front(), leading_escape(text) ? "%" : kept);
  return encoded;
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

}  // namespace dunlin::http::detail
