// Replies in RESP2.
//
// hiredis's reader is not used, because Debian 12's refuses a reply that is nested more than 8 deep. A script can give
// one, and so does COMMAND DOCS, which would then break the connection for everyone who shares it.
#pragma once

#include <dunlin/redis/value.hpp>

#include <functional>
#include <span>

namespace dunlin::redis::detail {

class ReplyReader {
 public:
  /// Parks for at least one byte.
  using More = std::function<Result<std::size_t>(std::span<char>)>;

  /// After a failure, the reader is of no further use.
  [[nodiscard]] Result<Value> read(const More& more) { return read_value(more, 0); }

 private:
  static constexpr std::size_t buffer_size = std::size_t{16} << 10;

  Result<Value> read_value(const More& more, int depth);
  Result<> read_bytes(const More& more, std::size_t size, std::string& out);
  /// It is valid until the next read.
  Result<std::string_view> read_line(const More& more);

  std::vector<char> buffer_ = std::vector<char>(buffer_size);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace dunlin::redis::detail
