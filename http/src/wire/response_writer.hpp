// HTTP/1 responses, as bytes. No I/O happens here.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/http/response.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

#include "wire/framed_writer.hpp"

namespace dunlin::detail {

inline constexpr std::string_view continue_response = "HTTP/1.1 100 Continue\r\n\r\n";

/// What the request and the server allow of the response.
struct ResponseTerms {
  bool head_only = false;
  bool http_1_0 = false;
  bool keep_alive = false;
};

/// How the body must follow the head that was written.
struct ResponseFraming {
  BodyFraming body = BodyFraming::none;
  std::uint64_t length = 0;  // if it is counted
  bool keep_alive = false;
};

constexpr bool may_have_body(int status) noexcept {
  return status != 204 && status != 205 && status != 304;
}

/// The Content-Length to send, if any. The one that the handler `declared` stands only where the server cannot know
/// better: for a stream, or for a HEAD with no body.
inline std::optional<std::uint64_t> content_length(const http::Response& response,
                                                   std::optional<std::uint64_t> declared, bool head_only) noexcept {
  if (!may_have_body(response.status)) return response.status == 205 ? std::optional<std::uint64_t>(0) : std::nullopt;
  const bool left_out = head_only && response.body.empty() && declared;
  return response.stream || left_out ? declared : response.body.size();
}

/// Appends the status line and the headers. The fields that frame a message are the server's: a handler's own never
/// contradict the body. The status must be from 200 to 999.
ResponseFraming write_head(Buffer& out, const http::Response& response, ResponseTerms terms);

/// The same for a 101.
void write_switching_head(Buffer& out, const http::Headers& headers);

}  // namespace dunlin::detail
