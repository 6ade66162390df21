// The small grammar that the parts of a message share (RFC 9110, section 5.6).
#pragma once

#include <dunlin/detail/decimal.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dunlin::http::detail {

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

/// Letters, digits, and some others.
class Alphabet {
 public:
  consteval explicit Alphabet(std::string_view others) {
    for (std::size_t c = 0; c < has_.size(); ++c) has_[c] = is_alphanumeric(static_cast<char>(c));
    for (const char c : others) has_[static_cast<unsigned char>(c)] = true;
  }

  /// The longest that has only these.
  [[nodiscard]] constexpr std::string_view prefix_of(std::string_view text) const noexcept {
    return {text.begin(), std::find_if_not(text.begin(), text.end(), [this](unsigned char c) { return has_[c]; })};
  }
  /// The same where some other byte is sure to come.
  [[nodiscard]] constexpr const char* skip(const char* next) const noexcept {
    while (has_[static_cast<unsigned char>(*next)]) ++next;
    return next;
  }
  [[nodiscard]] constexpr bool spells(std::string_view text) const noexcept {
    return prefix_of(text).size() == text.size();
  }

 private:
  std::array<bool, 256> has_{};
};

inline constexpr Alphabet token_alphabet("-!#$%&'*+.^_`|~");

constexpr bool is_token(std::string_view text) noexcept {
  return !text.empty() && token_alphabet.spells(text);
}

constexpr bool equal_in_any_case(std::string_view a, std::string_view b) noexcept {
  return a.size() == b.size() && std::ranges::equal(a, b, {}, to_lower, to_lower);
}

/// Whether CGI, WSGI or PHP would take two names of fields for the same one.
constexpr bool are_twin_names(std::string_view a, std::string_view b) noexcept {
  const auto fold = [](char c) { return c == '_' || c == '.' ? '-' : to_lower(c); };
  return a.size() == b.size() && std::ranges::equal(a, b, {}, fold, fold);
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

/// One field of a head whose grammar has been checked. It is not split, so passing over one costs little.
class FieldLine {
 public:
  /// Takes the first of `lines`.
  constexpr explicit FieldLine(std::string_view& lines) noexcept : text_(lines.substr(0, lines.find('\n') + 1)) {
    lines.remove_prefix(text_.size());
  }

  /// From `start` to just past its CRLF.
  constexpr FieldLine(const char* start, const char* end) noexcept : text_(start, end) {}

  /// `name` is letters and hyphens. The bit that tells the cases apart confuses nothing else that a name can hold.
  [[nodiscard, gnu::always_inline]] constexpr bool is(std::string_view name) const noexcept {
    constexpr int case_bit = 'a' - 'A';
    if (text_.size() <= name.size() || text_[name.size()] != ':') return false;
    int differences = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < name.size(); ++i) differences |= text_[i] ^ name[i];
    return (differences & ~case_bit) == 0;
  }
  [[nodiscard]] constexpr std::string_view value() const noexcept {
    const char* colon = text_.begin();
    while (*colon != ':') ++colon;
    return trim({colon + 1, text_.end() - 2});
  }
  /// With its CRLF.
  [[nodiscard]] constexpr std::string_view text() const noexcept { return text_; }

 private:
  std::string_view text_;
};

/// Whether a comma-separated `list` has `token`.
constexpr bool has_token(std::string_view list, std::string_view token) noexcept {
  while (!list.empty()) {
    if (equal_in_any_case(trim(take_until(list, ',')), token)) return true;
  }
  return false;
}

/// The byte that `text` starts with a percent-encoding of, if it does.
std::optional<char> leading_escape(std::string_view text) noexcept;

/// Undoes percent-encoding. A "%" without two hex digits stays as it is.
std::string percent_decode(std::string_view text);

/// Encodes every byte but letters, digits, "-._~" and `kept`.
std::string percent_encode(std::string_view text, std::string_view kept);

/// The same, for text that may be partly encoded already: a "%" with two hex digits stays as it is.
std::string encode_for_url(std::string_view text, std::string_view kept);

std::string in_lower_case(std::string_view text);

/// Whether a client is to follow the Location of a response with this status.
constexpr bool is_redirect(int status) noexcept {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

}  // namespace dunlin::http::detail
