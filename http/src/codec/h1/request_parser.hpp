// HTTP/1 requests, from bytes. No I/O happens here, and the result does not depend on how the bytes were split.
//
// llhttp checks the grammar and decodes chunks. It leaves to the server every size limit, Host, Expect, the protocol's
// name and version, and transfer codings other than plain chunked. A head that it has accepted is simple to take apart,
// so that is done afterwards in one pass, and not through a callback for each fragment. The commonest heads do not
// reach it: see plain_head.hpp.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/request_parts.hpp>

#include <llhttp.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "message/head_rules.hpp"

namespace dunlin::http::detail {

/// What a request says of the exchange, as opposed to the resource.
struct RequestFraming {
  bool http_1_0 = false;
  bool keep_alive = false;
  bool has_body = false;
};

/// Parses one request. Its errors carry the status to answer with, and are final.
class RequestParser {
 public:
  RequestParser(std::size_t max_header, std::size_t max_body, Connect connect = Connect::refused) noexcept
      : max_header_(max_header), connect_(connect) {
    head_.max_body = max_body;
  }
  RequestParser(const RequestParser&) = delete;
  RequestParser& operator=(const RequestParser&) = delete;
  ~RequestParser() = default;

  /// Returns false until `input` holds a whole head; call it again when more has been appended. Then it consumes the
  /// head, whose bytes must stay where they are for as long as `head()` is used.
  Result<bool> parse_head(Buffer& input);

  [[nodiscard]] const RequestHead& head() const noexcept { return head_; }
  [[nodiscard]] RequestHead& head() noexcept { return head_; }
  [[nodiscard]] const RequestFraming& framing() const noexcept { return framing_; }

  /// Consumes all that `input` has of the body, and returns the content, which is decoded in place and may be empty.
  Result<std::string_view> parse_body(Buffer& input);

  [[nodiscard]] bool finished() const noexcept { return finished_; }
  /// How much of the body is known to be still to come.
  [[nodiscard]] std::uint64_t declared_remainder() const noexcept { return remainder_; }

  /// Once it has finished.
  [[nodiscard]] std::string_view trailer_lines() const noexcept { return trailers_.view(); }
  /// For llhttp's callbacks.
  int add_to_trailers(std::string_view text) {
    trailers_.append(text);
    return 0;
  }

 private:
  static const llhttp_settings_t settings;
  static int on_chunk_data(llhttp_t* parser, const char* data, std::size_t size) noexcept;

  void start_llhttp() noexcept;
  [[gnu::noinline]] Result<bool> parse_with_llhttp(Buffer& input, std::string_view allowed);
  Result<bool> judge_refused_line(Buffer& input, std::string_view allowed);
  Result<> take_apart(std::string_view head);
  Result<> interpret();
  Result<> read_fields();
  Result<std::string_view> parse_chunks(Buffer& input);
  void count_framing(const char* end) noexcept;
  [[nodiscard]] bool over_limit() const noexcept;

  const std::size_t max_header_;
  const Connect connect_;
  llhttp_t llhttp_;         // not initialized until it is needed
  std::size_t parsed_ = 0;  // of the head
  RequestHead head_;
  RequestFraming framing_;
  bool chunked_ = false;
  bool finished_ = false;
  std::uint64_t remainder_ = 0;

  // A chunked body.
  Buffer trailers_;
  std::uint64_t content_size_ = 0;
  std::uint64_t framing_size_ = 0;  // sizes, extensions and trailers
  std::size_t framing_run_ = 0;     // the same, since the last byte of content
  const char* scanned_ = nullptr;   // within one call: the end of what has been counted
  char* decoded_end_ = nullptr;     // within one call: where the next content goes
};

}  // namespace dunlin::http::detail
