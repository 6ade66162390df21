// zlib's own compression, for what the library must read.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <string>
#include <string_view>

namespace test {

inline constexpr int gzip_format = 31, zlib_format = 15, raw_format = -15;

inline std::string deflated(std::string_view bytes, int format, int flush = Z_FINISH) {
  z_stream zlib{};
  deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, format, 8, Z_DEFAULT_STRATEGY);
  std::string output(bytes.size() * 2 + 100, '\0');
  zlib.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  zlib.avail_in = static_cast<uInt>(bytes.size());
  zlib.next_out = reinterpret_cast<Bytef*>(output.data());
  zlib.avail_out = static_cast<uInt>(output.size());
  deflate(&zlib, flush);
  output.resize(zlib.total_out);
  deflateEnd(&zlib);
  return output;
}

}  // namespace test
