// Writes a request's fields out as an HTTP/1.1 head. That is the form in which a Request keeps them anyway, and it
// lets one parser judge the method, the target, the host and the limits for both protocols.
//
// nghttp2 has checked that no name or value holds a line break, and that the method and the path hold no space.
#pragma once

#include <dunlin/detail/buffer.hpp>

#include <string>
#include <string_view>

namespace dunlin::detail::h2 {

/// A connection needs one, since header blocks do not interleave.
class HeadBuilder {
 public:
  explicit HeadBuilder(std::size_t max_header) noexcept : max_header_(max_header) {}

  void begin() noexcept;

  /// Returns false when the block is so far past the limit that it is not worth decoding to its end.
  [[nodiscard]] bool add(std::string_view name, std::string_view value);

  /// If fields were left out for the limit, it is longer than that, and so the parser refuses it.
  [[nodiscard]] Buffer finish();

 private:
  const std::size_t max_header_;
  std::size_t size_ = 0;  // of all the fields, kept or not
  Buffer method_;
  Buffer path_;
  Buffer authority_;
  Buffer cookies_;
  Buffer lines_;
};

}  // namespace dunlin::detail::h2
