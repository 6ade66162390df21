// HTTP/1 responses, from bytes. No I/O happens here, and the result does not depend on how the bytes were split.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/buffer.hpp>
#include <dunlin/http/headers.hpp>

#include <llhttp.h>

namespace dunlin::http::detail {

struct ResponseHead {
  int status = 0;
  http::Headers headers;
};

/// Parses one response, and skips the interim ones before it. Its errors are final.
class ResponseParser {
 public:
  ResponseParser(std::size_t max_header, bool answers_head) noexcept;
  ResponseParser(const ResponseParser&) = delete;
  ResponseParser& operator=(const ResponseParser&) = delete;
  ~ResponseParser() = default;

  /// Makes a 101 the final response, and not an error.
  void expect_upgrade() noexcept { expects_upgrade_ = true; }

  /// Nothing until `input` holds a whole head; call it again when more has been appended.
  Result<std::optional<ResponseHead>> parse_head(Buffer& input);

  /// Consumes all that `input` has of the body, and returns the content, which is decoded in place and may be empty.
  Result<std::string_view> parse_body(Buffer& input);

  /// Says that the connection has ended. That is an error unless it is how this body ends.
  Result<> parse_eof();

  [[nodiscard]] bool finished() const noexcept { return finished_; }
  [[nodiscard]] bool keep_alive() const noexcept { return keep_alive_; }
  /// How much of the body is known to be still to come.
  [[nodiscard]] std::uint64_t declared_remainder() const noexcept { return finished_ ? 0 : llhttp_.content_length; }

  /// Once it has finished.
  [[nodiscard]] std::string_view trailer_lines() const noexcept { return trailers_.view(); }
  /// For llhttp's callbacks.
  int add_to_trailers(std::string_view text) {
    trailers_.append(text);
    return 0;
  }

 private:
  static const llhttp_settings_t settings;
  static int on_content(llhttp_t* parser, const char* data, std::size_t size) noexcept;

  void restart() noexcept;
  Result<ResponseHead> take_apart(std::string_view bytes);

  const std::size_t max_header_;
  const bool answers_head_;
  llhttp_t llhttp_;
  Buffer trailers_;
  std::size_t allowance_;   // for heads, interim ones included; then for the framing between two bytes of content
  std::size_t parsed_ = 0;  // of the head
  bool expects_upgrade_ = false;
  bool finished_ = false;
  bool keep_alive_ = false;
  const char* scanned_ = nullptr;  // within one call: the end of the last content
  char* decoded_end_ = nullptr;    // within one call: where the next content goes
};

}  // namespace dunlin::http::detail
