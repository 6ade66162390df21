// WebSocket frames, as bytes (RFC 6455, section 5). No I/O happens here.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace dunlin::http::detail::ws {

enum class Opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

/// A client masks what it sends, and a server does not.
enum class Role : bool { server, client };

using MaskKey = std::array<char, 4>;

inline constexpr std::uint8_t final_bit = 0x80;
inline constexpr std::uint8_t deflated_bit = 0x40;
inline constexpr std::uint8_t mask_bit = 0x80;
inline constexpr std::uint8_t two_byte_length = 126;
inline constexpr std::uint8_t eight_byte_length = 127;
inline constexpr std::size_t most_control_payload = 125;

/// Of a frame that is a whole message.
class FrameHeader {
 public:
  FrameHeader(Opcode opcode, std::uint64_t length, const std::optional<MaskKey>& key = {},
              bool is_deflated = false) noexcept;

  [[nodiscard]] std::string_view view() const noexcept { return {bytes_.data(), size_}; }

 private:
  std::array<char, 14> bytes_{};
  std::uint8_t size_ = 0;
};

/// Masks or unmasks `bytes`, which are `offset` bytes into their frame's payload.
void apply_mask(std::span<char> bytes, MaskKey key, std::uint64_t offset = 0) noexcept;

/// The rest are reserved, or only stand for what happened (section 7.4, and IANA's registry for 1012 to 1014).
constexpr bool is_sendable_close_code(int code) noexcept {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
}

}  // namespace dunlin::http::detail::ws
