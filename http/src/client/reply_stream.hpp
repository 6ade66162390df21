#pragma once

#include "client/call.hpp"
#include "content/gzip.hpp"

namespace dunlin::detail {

/// The inside of a ReplyBody.
struct ReplyStream {
  Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  std::unique_ptr<Call> call;
  std::size_t max_body = 0;
  std::string subject;  // "GET http://host/path", for errors
  std::optional<GzipDecoder> gzip;
  std::string_view unread;  // of the call's last piece
};

}  // namespace dunlin::detail
