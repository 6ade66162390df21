#include <dunlin/detail/utf8.hpp>

#include <boost/locale/utf.hpp>

#include <algorithm>

namespace dunlin::detail {

std::string scrub_utf8(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text;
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
