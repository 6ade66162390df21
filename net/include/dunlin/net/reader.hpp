/// @file
/// `Reader`: reading lines and fixed-size pieces from a connection.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/buffer.hpp>
#include <dunlin/net/conn.hpp>

#include <cstddef>
#include <span>
#include <string>

namespace dunlin::net {

/// Options for a Reader.
struct ReaderOptions {
  /// The longest line that `read_line` accepts, in bytes, not counting the line's ending.
  std::size_t max_line = std::size_t{64} << 10;
};

/// Reads a connection through a buffer, by lines or by pieces of a known size. Only one goroutine may use it at a time.
///
/// Each read waits for the bytes that it needs, and fails with the context's error if its context is cancelled. A read
/// that fails consumes nothing, so you can try it again.
class Reader {
 public:
  /// Makes a reader of `conn`, which must outlive the reader.
  explicit Reader(Conn& conn, const ReaderOptions& options = {}) noexcept : conn_(conn), options_(options) {}

  /// Waits for the next line, and returns it without its LF or CRLF. Fails with `Errc::too_large` if the line is longer
  /// than `max_line`.
  ///
  /// Fails with `Errc::eof` at the end of the stream, even in the middle of a line, because the peer may have been cut
  /// off there. `buffered` then counts the unfinished line, and `read` returns it.
  [[nodiscard]] Result<std::string> read_line(const Context& ctx);

  /// Waits until it can fill all of `buffer`. Fails with `Errc::eof` if the stream ends first.
  [[nodiscard]] Result<> read_exact(const Context& ctx, std::span<char> buffer);

  /// Reads at least one byte, as `Conn::read` does, starting with any bytes that are buffered.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Returns how many bytes have been received and not yet consumed. It does not wait.
  [[nodiscard]] std::size_t buffered() const noexcept { return buffer_.size(); }

 private:
  void consume(std::size_t count) noexcept;

  Conn& conn_;
  ReaderOptions options_;
  detail::Buffer buffer_;
  std::size_t searched_ = 0;  // bytes of buffer_ that are known to hold no newline
};

}  // namespace dunlin::net
