// The gzip coding, on zlib.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/http/request.hpp>

#include <span>
#include <string>
#include <string_view>

#define ZLIB_CONST
#include <dunlin/detail/http_namespace.hpp>

#include <zlib.h>

namespace dunlin::http::detail {

class GzipEncoder {
 public:
  explicit GzipEncoder(int level);
  GzipEncoder(const GzipEncoder&) = delete;
  GzipEncoder& operator=(const GzipEncoder&) = delete;
  ~GzipEncoder() { deflateEnd(&zlib_); }

  /// Enough for the peer to decode all of `bytes`.
  std::string encode(std::string_view bytes) { return run(bytes, Z_SYNC_FLUSH); }
  /// The same, and the end of the stream.
  std::string finish(std::string_view bytes) { return run(bytes, Z_FINISH); }

 private:
  std::string run(std::string_view bytes, int flush);

  z_stream zlib_{};
};

/// Whether the body has a coding that GzipDecoder reads. Any other coding is a 415.
Result<bool> is_compressed(const http::Request& request);

/// Whether a Content-Encoding says so.
bool names_gzip(std::string_view encoding) noexcept;

/// As curl and browsers do, it also takes zlib's own format, and ignores a little padding after the end.
class GzipDecoder {
 public:
  GzipDecoder();
  GzipDecoder(const GzipDecoder&) = delete;
  GzipDecoder& operator=(const GzipDecoder&) = delete;
  ~GzipDecoder() { inflateEnd(&zlib_); }

  /// Consumes some of `input`, and returns how much of `output` it filled. Zero means that it needs more input.
  Result<std::size_t> decode(std::string_view& input, std::span<char> output);

  /// Whether the input so far is one member, whose checksum was right. Of several, the last may not be the end.
  [[nodiscard]] bool is_one_whole_member() const noexcept { return members_ == 1 && complete(); }
  /// Whether the input may end here.
  [[nodiscard]] bool complete() const noexcept { return zlib_.total_in == 0; }

 private:
  z_stream zlib_{};
  std::size_t members_ = 0;  // that have ended
  std::size_t padding_ = 0;
};

}  // namespace dunlin::http::detail
