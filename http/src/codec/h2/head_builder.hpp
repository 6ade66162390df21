// Gathers a request's fields, in the form in which a Request keeps them.
//
// nghttp2 has checked that names and the method are tokens, that no value holds a control character, that the path
// holds no space, and that Content-Length is one number.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/request_parts.hpp>

#include <string_view>

#include "message/head_rules.hpp"

namespace dunlin::http::detail::h2 {

/// The method, the target and the lines of one request, end to end.
struct ReceivedHead {
  [[nodiscard]] std::string_view method() const noexcept { return bytes.view().substr(0, method_size); }

  /// Views of these bytes. An error carries the status to answer with.
  [[nodiscard]] Result<RequestHead> interpret(std::size_t max_header, std::size_t max_body, Connect connect) const;

  Buffer bytes;
  std::size_t method_size = 0;
  std::size_t target_size = 0;
};

/// A connection needs one, since header blocks do not interleave.
class HeadBuilder {
 public:
  explicit HeadBuilder(std::size_t max_header) noexcept : max_header_(max_header) {}

  void begin() noexcept;

  /// Returns false when the block is so far past the limit that it is not worth decoding to its end.
  [[nodiscard]] bool add(std::string_view name, std::string_view value);

  /// If fields were left out for the limit, it is longer than that, and so is refused.
  [[nodiscard]] ReceivedHead finish();
  /// The same, for a block that follows a body.
  [[nodiscard]] Buffer finish_trailers();

 private:
  const std::size_t max_header_;
  std::size_t size_ = 0;  // of all the fields, kept or not
  Buffer method_;
  Buffer path_;
  Buffer authority_;
  Buffer cookies_;
  Buffer lines_;
};

}  // namespace dunlin::http::detail::h2
