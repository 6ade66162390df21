#include "codec/ws/frame_parser.hpp"

#include <algorithm>

#include "core/internal/utf8.hpp"

namespace dunlin::http::detail::ws {
namespace {

using http::CloseStatus;

constexpr std::uint8_t reserved_bits = 0x70;
constexpr std::uint8_t opcode_bits = 0x0f;
constexpr std::uint8_t control_bit = 0x08;
constexpr std::size_t close_code_size = 2;

std::unexpected<Violation> malformed(std::string_view reason) noexcept {
  return std::unexpected(Violation{CloseStatus::protocol_error, reason});
}

std::unexpected<Violation> not_utf8() noexcept {
  return std::unexpected(Violation{CloseStatus::invalid_text, "the text is not UTF-8"});
}

std::uint64_t big_endian(std::string_view bytes) noexcept {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

std::expected<void, Violation> check_close_payload(std::string_view payload) noexcept {
  if (payload.empty()) return {};
  if (payload.size() < close_code_size) return malformed("a Close frame has half a code");
  if (!is_sendable_close_code(static_cast<int>(big_endian(payload.substr(0, close_code_size))))) {
    return malformed("the close code is not valid");
  }
  if (!is_utf8(payload.substr(close_code_size))) return not_utf8();
  return {};
}

}  // namespace

struct FrameParser::Header {
  [[nodiscard]] bool is_control() const noexcept { return (std::to_underlying(opcode) & control_bit) != 0; }

  Opcode opcode;
  bool is_final;
  bool is_deflated = false;
  std::uint64_t length = 0;
  MaskKey key = {};
  std::size_t size = 2;
};

std::expected<std::optional<Incoming>, Violation> FrameParser::next(Buffer& input) {
  for (;;) {
    if (!in_frame_) {
      const auto read = read_header(input.view());
      if (!read) return std::unexpected(read.error());
      if (!*read) return std::nullopt;
      const Header& header = **read;
      if (header.is_control()) {
        if (input.size() < header.size + header.length) return std::nullopt;
        Incoming frame{header.opcode, std::string(input.view().substr(header.size, header.length))};
        input.consume(header.size + header.length);
        apply_mask(frame.payload, header.key);
        if (frame.opcode != Opcode::close) return frame;
        if (const auto checked = check_close_payload(frame.payload); !checked) return std::unexpected(checked.error());
        return frame;
      }
      if (const auto begun = begin_data_frame(header); !begun) return std::unexpected(begun.error());
      input.consume(header.size);
    }

    if (const auto taken = take_payload(input); !taken) return std::unexpected(taken.error());
    if (remainder_ != 0) return std::nullopt;
    in_frame_ = false;
    if (!is_final_) continue;
    if (unchecked_ != 0) return not_utf8();
    return Incoming{std::exchange(opcode_, Opcode::continuation), std::exchange(message_, {}), is_deflated_};
  }
}

// Deflating can make a message longer: by an eighth with the fixed codes, and by a few bytes for each block.
std::size_t FrameParser::most_payload() const noexcept {
  return is_deflated_ ? max_message_ + std::min(max_message_ / 4 + 64, SIZE_MAX - max_message_) : max_message_;
}

auto FrameParser::read_header(std::string_view bytes) const -> std::expected<std::optional<Header>, Violation> {
  if (bytes.size() < 2) return std::nullopt;
  const auto first = static_cast<std::uint8_t>(bytes[0]);
  const auto second = static_cast<std::uint8_t>(bytes[1]);
  Header header{.opcode = static_cast<Opcode>(first & opcode_bits), .is_final = (first & final_bit) != 0};
  const bool is_masked = (second & mask_bit) != 0;
  const auto short_length = static_cast<std::uint8_t>(second & ~mask_bit);

  header.is_deflated = (first & deflated_bit) != 0 && may_be_deflated_ &&
                       (header.opcode == Opcode::text || header.opcode == Opcode::binary);
  if ((first & reserved_bits) != (header.is_deflated ? deflated_bit : 0)) return malformed("a reserved bit is set");
  if (header.opcode > (header.is_control() ? Opcode::pong : Opcode::binary)) return malformed("the opcode is reserved");
  if (is_masked != (role_ == Role::server)) {
    return malformed(is_masked ? "a server's frame is masked" : "a client's frame is not masked");
  }
  if (header.is_control() && !header.is_final) return malformed("a control frame is fragmented");
  if (header.is_control() && short_length > most_control_payload) return malformed("a control frame is too long");

  const std::size_t length_size = short_length == eight_byte_length ? 8 : short_length == two_byte_length ? 2 : 0;
  header.size += length_size + (is_masked ? header.key.size() : 0);
  if (bytes.size() < header.size) return std::nullopt;
  header.length = length_size == 0 ? short_length : big_endian(bytes.substr(2, length_size));
  if (is_masked) bytes.copy(header.key.data(), header.key.size(), 2 + length_size);

  const std::uint64_t least = length_size == 8 ? UINT16_MAX + 1 : length_size == 2 ? two_byte_length : 0;
  if (header.length < least || header.length > INT64_MAX) return malformed("the length is not written as it must be");
  return header;
}

std::expected<void, Violation> FrameParser::begin_data_frame(const Header& header) {
  const bool continues = header.opcode == Opcode::continuation;
  if (continues && opcode_ == Opcode::continuation) return malformed("a fragment continues no message");
  if (!continues && opcode_ != Opcode::continuation) return malformed("a message begins inside another");
  if (!continues) is_deflated_ = header.is_deflated;
  if (header.length > most_payload() - message_.size()) {
    return std::unexpected(Violation{CloseStatus::too_large, "the message is too large"});
  }
  if (!continues) opcode_ = header.opcode;
  remainder_ = header.length;
  key_ = header.key;
  mask_offset_ = 0;
  is_final_ = header.is_final;
  in_frame_ = true;
  return {};
}

std::expected<void, Violation> FrameParser::take_payload(Buffer& input) {
  const std::size_t count = std::min<std::uint64_t>(remainder_, input.size());
  message_.append(input.view().substr(0, count));
  input.consume(count);
  remainder_ -= count;
  if (role_ == Role::server) apply_mask(std::span(message_).last(count), key_, mask_offset_);
  mask_offset_ = static_cast<std::uint8_t>((mask_offset_ + count) % key_.size());
  if (opcode_ != Opcode::text || is_deflated_) return {};

  const std::string_view fresh = std::string_view(message_).substr(message_.size() - count - unchecked_);
  const std::optional<std::size_t> whole = measure_utf8(fresh);
  if (!whole) return not_utf8();
  unchecked_ = static_cast<std::uint8_t>(fresh.size() - *whole);
  return {};
}

CloseStatus read_close_payload(std::string_view payload) {
  if (payload.empty()) return {.code = CloseStatus::no_code};
  return {static_cast<int>(big_endian(payload.substr(0, close_code_size))),
          std::string(payload.substr(close_code_size))};
}

std::string write_close_payload(const CloseStatus& status) {
  if (status.code == CloseStatus::no_code) return {};
  std::string reason = scrub_utf8(status.reason).substr(0, most_control_payload - close_code_size);
  reason.resize(measure_utf8(reason).value_or(0));
  return std::string{static_cast<char>(status.code >> 8), static_cast<char>(status.code)} + reason;
}

}  // namespace dunlin::http::detail::ws
