// WebSocket messages, from bytes. No I/O happens here, and the result does not depend on how the bytes were split.
// Memory grows with the bytes that have come, and never with a length that is only announced.
#pragma once

#include <dunlin/http/websocket.hpp>

#include <expected>
#include <optional>
#include <string>

#include "codec/ws/frame.hpp"

namespace dunlin::http::detail::ws {

/// A whole message, or a control frame.
struct Incoming {
  Opcode opcode;
  std::string payload;
  bool is_deflated = false;  // and so not yet checked for its size and its text
};

/// What the connection is to be closed with.
struct Violation {
  int code;
  std::string_view reason;
};

/// Its errors are final.
class FrameParser {
 public:
  FrameParser(Role role, std::size_t max_message, bool may_be_deflated = false) noexcept
      : max_message_(max_message), role_(role), may_be_deflated_(may_be_deflated) {}

  /// Nothing until `input` completes something; call it again when more has been appended. It leaves in `input` at
  /// most a part of a header or of a control frame.
  std::expected<std::optional<Incoming>, Violation> next(Buffer& input);

  /// If so, a new parser would do as well.
  [[nodiscard]] bool is_between_messages() const noexcept { return opcode_ == Opcode::continuation; }

  /// Of the message that has begun: how much has come, and the least and the most that it will be.
  [[nodiscard]] std::size_t size() const noexcept { return message_.size(); }
  [[nodiscard]] std::uint64_t least_size() const noexcept { return size() + remainder_; }
  [[nodiscard]] std::uint64_t most_size() const noexcept { return is_final_ ? least_size() : most_payload(); }

 private:
  struct Header;

  [[nodiscard]] std::size_t most_payload() const noexcept;

  std::expected<std::optional<Header>, Violation> read_header(std::string_view bytes) const;
  std::expected<void, Violation> begin_data_frame(const Header& header);
  std::expected<void, Violation> take_payload(Buffer& input);

  const std::size_t max_message_;
  std::string message_;
  std::uint64_t remainder_ = 0;  // of the frame's payload
  MaskKey key_{};
  std::uint8_t mask_offset_ = 0;
  std::uint8_t unchecked_ = 0;            // bytes of a character that is not yet whole
  Opcode opcode_ = Opcode::continuation;  // of the message, if one has begun
  bool in_frame_ = false;
  bool is_final_ = false;
  bool is_deflated_ = false;
  const Role role_;
  const bool may_be_deflated_;
};

/// Of a Close frame that the parser has accepted.
http::CloseStatus read_close_payload(std::string_view payload);

/// The reason is made to fit, and to be UTF-8.
std::string write_close_payload(const http::CloseStatus& status);

}  // namespace dunlin::http::detail::ws
