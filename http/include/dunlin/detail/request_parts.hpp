// What a protocol hands over to make an http::Request.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>

#include <string_view>

namespace dunlin::detail {

/// Views of bytes that outlive the Request. Nothing here has been decoded.
struct RequestHead {
  std::string_view method;
  std::string_view target;
  std::string_view path;
  std::string_view query;
  std::string_view host;
  std::string_view header_lines;  // "Name: value\r\n" for each field, already checked
};

class BodySource {
 public:
  /// The next piece of the body, or nothing at its end. It is valid until the next piece is returned.
  virtual Result<std::string_view> next(const Context& ctx) = 0;
  /// Whether the last piece has been returned.
  [[nodiscard]] virtual bool finished() const noexcept = 0;

 protected:
  ~BodySource() = default;
};

}  // namespace dunlin::detail
