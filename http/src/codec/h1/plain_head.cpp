#include "codec/h1/plain_head.hpp"

#include <experimental/simd>

#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

constexpr Alphabet target_alphabet(R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)");

/// Moves `next` past a line. Fails unless that ends in CRLF, and has no other control character.
[[gnu::always_inline]] inline bool pass_line(const char*& next, const char* end) noexcept {
  using Bytes = std::experimental::native_simd<unsigned char>;
  for (; end - next >= std::ptrdiff_t{Bytes::size()}; next += Bytes::size()) {
    const Bytes bytes(reinterpret_cast<const unsigned char*>(next), std::experimental::element_aligned);
    if (const auto controls = bytes < 0x20 || bytes == 0x7f; any_of(controls)) {
      next += find_first_set(controls);
      break;
    }
  }
  while (next != end && !is_control(*next)) ++next;
  if (!std::string_view(next, end).starts_with("\r\n")) return false;
  next += 2;
  return true;
}

bool is_plain_field(std::string_view line) noexcept {
  const std::string_view name = token_alphabet.prefix_of(line);
  return !name.empty() && line[name.size()] == ':' && !equal_in_any_case(name, "content-length") &&
         !equal_in_any_case(name, "transfer-encoding");
}

}  // namespace

std::optional<PlainHead> find_plain_head(std::string_view bytes) noexcept {
  constexpr std::string_view version = " HTTP/1.1\r\n";
  if (!bytes.starts_with("GET /")) return std::nullopt;
  const std::string_view target = target_alphabet.prefix_of(bytes.substr(std::string_view("GET ").size()));
  if (!std::string_view(target.end(), bytes.end()).starts_with(version)) return std::nullopt;

  const char* const first_field = target.end() + version.size();
  for (const char* next = first_field;;) {
    const char* const line = next;
    if (!pass_line(next, bytes.end())) return std::nullopt;
    if (*line == '\r') return PlainHead{.target = target, .header_lines = {first_field, line}};
    if (!is_plain_field({line, next})) return std::nullopt;
  }
}

}  // namespace dunlin::http::detail
