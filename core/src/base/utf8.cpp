#include "core/internal/utf8.hpp"

#include <boost/locale/utf.hpp>
#include <cstdint>
#include <cstring>

namespace dunlin::detail {

namespace utf = boost::locale::utf;

std::optional<std::size_t> measure_utf8(std::string_view text) noexcept {
  constexpr std::uint64_t high_bits = 0x8080'8080'8080'8080;
  for (const char* next = text.begin(); next != text.end();) {
    if (std::uint64_t word = 0; text.end() - next >= std::ptrdiff_t{sizeof word}) {
      std::memcpy(&word, next, sizeof word);
      if ((word & high_bits) == 0) {
        next += sizeof word;
        continue;
      }
    }
    const char* start = next;
    const utf::code_point decoded = utf::utf_traits<char>::decode(next, text.end());
    if (decoded == utf::incomplete) return start - text.begin();
    if (decoded == utf::illegal) return std::nullopt;
  }
  return text.size();
}

}  // namespace dunlin::detail

namespace dunlin {

bool is_utf8(std::string_view text) noexcept {
  return detail::measure_utf8(text) == text.size();
}

std::string scrub_utf8(std::string text) {
  namespace utf = detail::utf;
  if (is_utf8(text)) return text;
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

}  // namespace dunlin
