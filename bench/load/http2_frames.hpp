// The frames of HTTP/2 (RFC 9113, sections 4 and 6), with nghttp2's names for their numbers.
#pragma once

#include <nghttp2/nghttp2.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace load_tester {

inline constexpr std::size_t frame_head_size = 9;
/// Neither side may send more, unless the other has allowed it.
inline constexpr std::size_t most_payload = std::size_t{16} << 10;
inline constexpr std::uint32_t low_31_bits = 0x7fff'ffff;

/// The number that starts `bytes`.
template <std::size_t Size>
std::uint32_t number_in(std::string_view bytes) noexcept {
  return boost::endian::endian_load<std::uint32_t, Size, boost::endian::order::big>(
      reinterpret_cast<const unsigned char*>(bytes.data()));
}

template <std::size_t Size>
std::string bytes_of(std::size_t number) {
  std::array<unsigned char, Size> bytes{};
  boost::endian::endian_store<std::uint32_t, Size, boost::endian::order::big>(bytes.data(),
                                                                              static_cast<std::uint32_t>(number));
  return {bytes.begin(), bytes.end()};
}

struct Frame {
  /// Of the one that starts `bytes`, which has at least its head.
  static std::size_t payload_size(std::string_view bytes) noexcept { return number_in<3>(bytes); }

  /// `bytes` has all of it.
  static Frame read(std::string_view bytes) noexcept {
    return {.type = static_cast<std::uint8_t>(bytes[3]),
            .flags = static_cast<std::uint8_t>(bytes[4]),
            .stream = number_in<4>(bytes.substr(5)) & low_31_bits,
            .payload = bytes.substr(frame_head_size, payload_size(bytes))};
  }

  void append_to(std::string& out) const {
    std::array<unsigned char, frame_head_size> head = {0, 0, 0, type, flags};
    boost::endian::store_big_u24(head.data(), static_cast<std::uint32_t>(payload.size()));
    boost::endian::store_big_u32(&head[5], stream);
    out.append(reinterpret_cast<const char*>(head.data()), head.size()).append(payload);
  }

  [[nodiscard]] bool has(std::uint8_t flag) const noexcept { return (flags & flag) != 0; }

  std::uint8_t type = 0;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;
  std::string_view payload = {};
};

}  // namespace load_tester
