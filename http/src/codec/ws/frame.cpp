#include "codec/ws/frame.hpp"

#include <cstring>
#include <utility>

namespace dunlin::http::detail::ws {

FrameHeader::FrameHeader(Opcode opcode, std::uint64_t length, const std::optional<MaskKey>& key,
                         bool is_deflated) noexcept {
  const auto put = [this](std::uint64_t byte) { bytes_[size_++] = static_cast<char>(byte); };
  const int length_bytes = length < two_byte_length ? 0 : length <= UINT16_MAX ? 2 : 8;
  const std::uint64_t short_length = length_bytes == 0   ? length
                                     : length_bytes == 2 ? two_byte_length
                                                         : eight_byte_length;
  put(final_bit | (is_deflated ? deflated_bit : 0U) | std::to_underlying(opcode));
  put(key ? mask_bit | short_length : short_length);
  for (int byte = length_bytes - 1; byte >= 0; --byte) put(length >> (8 * byte));
  if (!key) return;
  for (const char byte : *key) bytes_[size_++] = byte;
}

void apply_mask(std::span<char> bytes, MaskKey key, std::uint64_t offset) noexcept {
  using Word = std::uint64_t;
  std::array<char, sizeof(Word)> pattern{};
  for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = key[(offset + i) % key.size()];
  Word mask = 0;
  std::memcpy(&mask, pattern.data(), sizeof mask);
  for (; bytes.size() >= sizeof mask; bytes = bytes.subspan(sizeof mask)) {
    Word word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= mask;
    std::memcpy(bytes.data(), &word, sizeof word);
  }
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(bytes[i] ^ pattern[i]);
}

}  // namespace dunlin::http::detail::ws
