#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/buffer.hpp>
#include <dunlin/net/conn.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace dunlin::net {

struct ReaderOptions {
  /// The longest line, not counting its ending.
  std::size_t max_line = std::size_t{64} << 10;
};

/// Reads a connection by lines and by counted pieces, for one goroutine at a time. The Conn must outlive it.
/// Each call parks, and fails with the context's error when it ends. A call that fails consumes nothing.
class Reader {
 public:
  explicit Reader(Conn& conn, const ReaderOptions& options = {}) noexcept : conn_(conn), options_(options) {}

  /// The next line, without its "\n" or "\r\n". A line that is too long gives `Errc::too_large`.
  /// The end of the stream gives `Errc::eof`, also in the middle of a line: the peer may have been cut off there, and
  /// half a command is not a command. `buffered` then counts that part, and `read` gives it.
  [[nodiscard]] Result<std::string> read_line(const Context& ctx);

  /// Fills `buffer`, or gives `Errc::eof` if the stream ends first.
  [[nodiscard]] Result<> read_exact(const Context& ctx, std::span<char> buffer);

  /// At least one byte, as `Conn::read`.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// How many bytes have been received and not yet consumed.
  [[nodiscard]] std::size_t buffered() const noexcept { return buffer_.size(); }

 private:
  void consume(std::size_t count) noexcept;

  Conn& conn_;
  ReaderOptions options_;
  detail::Buffer buffer_;
  std::size_t searched_ = 0;  // bytes of buffer_ that are known to hold no newline
};

}  // namespace dunlin::net
