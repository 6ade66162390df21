// Methods, paths and routes are compared on every request, and are so short that a call of memcmp is most of the cost.
#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <cstdint>
#include <cstring>
#include <string_view>

namespace dunlin::http::detail {

/// Calls `use(offset, Word())` for words, which may overlap, that cover `size` bytes.
[[gnu::always_inline]] inline void for_each_word(std::size_t size, auto use) noexcept {
  if (size >= sizeof(std::uint64_t)) {
    for (std::size_t at = 0; at + sizeof(std::uint64_t) < size; at += sizeof(std::uint64_t)) use(at, std::uint64_t());
    use(size - sizeof(std::uint64_t), std::uint64_t());
  } else if (size >= sizeof(std::uint32_t)) {
    use(0, std::uint32_t());
    use(size - sizeof(std::uint32_t), std::uint32_t());
  } else if (size >= sizeof(std::uint16_t)) {
    use(0, std::uint16_t());
    use(size - sizeof(std::uint16_t), std::uint16_t());
  } else if (size != 0) {
    use(0, std::uint8_t());
  }
}

template <class Word>
std::uint64_t word_at(std::string_view text, std::size_t offset, Word word) noexcept {
  std::memcpy(&word, text.data() + offset, sizeof word);
  return word;
}

struct ShortEqual {
  [[gnu::always_inline]] bool operator()(std::string_view a, std::string_view b) const noexcept {
    if (a.size() != b.size()) return false;
    std::uint64_t differences = 0;
    for_each_word(a.size(),
                  [&](std::size_t at, auto word) { differences |= word_at(a, at, word) ^ word_at(b, at, word); });
    return differences == 0;
  }
};
inline constexpr ShortEqual is_same_text;

/// Only for a table whose keys the program has chosen: a client could find collisions.
struct ShortHash {
  std::size_t operator()(std::string_view text) const noexcept {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = text.size();
    for_each_word(text.size(), [&](std::size_t at, auto word) {
      hash = (hash ^ word_at(text, at, word)) * golden_ratio;
      hash ^= hash >> 32;
    });
    return hash;
  }
};

}  // namespace dunlin::http::detail
