#include "message/syntax.hpp"

#include <boost/locale/utf.hpp>

#include <charconv>

namespace dunlin::detail {

std::string percent_decode(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  for (const char* next = text.begin(); next != text.end();) {
    unsigned char byte = 0;
    if (*next == '%' && text.end() - next >= 3 && std::from_chars(next + 1, next + 3, byte, 16).ptr == next + 3) {
      decoded += static_cast<char>(byte);
      next += 3;
    } else {
      decoded += *next++;
    }
  }
  return decoded;
}

std::string scrub_utf8(std::string text) {
  if (std::ranges::all_of(text, is_ascii)) return text;
  namespace utf = boost::locale::utf;
  std::string scrubbed;
  for (auto next = text.cbegin(); next != text.cend();) {
    const auto start = next;
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.cend()))) {
      scrubbed.append(start, next);
    } else {
      scrubbed += "\uFFFD";
      next = start + 1;  // the decoder may have taken a good byte, such as a closing quote
    }
  }
  return scrubbed;
}

}  // namespace dunlin::detail
