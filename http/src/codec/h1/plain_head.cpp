#include "codec/h1/plain_head.hpp"

#include <experimental/simd>

#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

constexpr Alphabet path_alphabet(R"(!"$%&'()*+,-./:;<=>@[\]^_`{|}~)");
constexpr Alphabet query_alphabet(R"(!"$%&'()*+,-./:;<=>?@[\]^_`{|}~)");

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

}  // namespace

bool read_plain_head(std::string_view bytes, RequestHead& head, HeadFields& fields) noexcept {
  constexpr std::string_view version = " HTTP/1.1\r\n";
  // A last byte that is in no alphabet ends every scan below.
  if (!bytes.starts_with("GET /") || !bytes.ends_with('\n')) return false;
  const char* const target = bytes.begin() + std::string_view("GET ").size();
  const char* const path_end = path_alphabet.skip(target);
  const char* const query = *path_end == '?' ? path_end + 1 : path_end;
  const char* const target_end = query_alphabet.skip(query);
  if (!std::string_view(target_end, bytes.end()).starts_with(version)) return false;

  const char* const first_field = target_end + version.size();
  const char* next = first_field;
  while (!std::string_view(next, bytes.end()).starts_with("\r\n")) {
    const char* const line = next;
    if (!pass_line(next, bytes.end())) return false;
    const char* const name_end = token_alphabet.skip(line);
    const FieldLine field(line, next);
    if (name_end == line || *name_end != ':' || field.is("content-length") || field.is("transfer-encoding"))
      return false;
    fields.read(field);
  }
  head.method = "GET";
  head.target = {target, target_end};
  head.path = {target, path_end};
  head.query = {query, target_end};
  head.header_lines = {first_field, next};
  return true;
}

}  // namespace dunlin::http::detail
