#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/http/serve.hpp>

#include "net/internal/conn_access.hpp"

namespace dunlin::http::detail {

enum class Linger : bool { briefly, until_delivered };

/// A connection while it is awake: its buffers, and its I/O under the server's limits.
/// One goroutine may use the input while another uses the output.
class Transport {
 public:
  Transport(net::Conn& conn, const http::ServeOptions& options, const Context& ctx) noexcept
      : conn_(&conn), options_(options), ctx_(ctx) {}

  /// The server's context for handlers: it ends when the drain has run out.
  [[nodiscard]] const Context& context() const noexcept { return ctx_; }
  [[nodiscard]] net::Conn& conn() const noexcept { return *conn_; }
  [[nodiscard]] Socket& socket() const noexcept { return ConnAccess::socket(*conn_); }

  /// Parks until there is more input.
  [[nodiscard]] Result<std::size_t> fill(const Context& ctx) { return ConnAccess::read(*conn_, ctx, input); }

  /// Starts to send the output without parking, if nothing is in the way, and says whether it did.
  bool post() { return output.empty() || ConnAccess::post(*conn_, output); }

  /// Parks until the kernel has what was posted, the output, and then `tail`. A failure aborts the connection.
  [[nodiscard]] Result<> flush(const Context& ctx, std::string_view tail);
  [[nodiscard]] Result<> flush() { return flush(ctx_, {}); }

  /// Writes `bytes` alone, so another goroutine may have the output.
  [[nodiscard]] Result<> interject(std::string_view bytes);

  /// Sends the start of a range of a file without a copy, if that is possible, and says how much. All that came before
  /// has been flushed.
  [[nodiscard]] Result<std::size_t> send_resident(const Context& ctx, const file::File& file, std::uint64_t offset,
                                                  std::uint64_t size);

  /// Sends the output, after which there will be no more, on a connection that is plain.
  void finish() {
    if (!socket().send_with_fin(output)) std::ignore = flush();
  }

  /// Sends the output and a FIN, then discards input until the client has it all, and for a while after. Input that
  /// is unread at a close, or comes after it, draws a reset, and the client could lose the response to that.
  void linger(Linger how = Linger::until_delivered);
  /// The last part of that.
  void discard_input(Linger how = Linger::until_delivered);

  /// Whether the kernel holds bytes that the client has not acknowledged.
  [[nodiscard]] bool has_unsent() const;

  void abort() noexcept { conn_->abort(); }

  /// Says that the connection has been moved to `conn`.
  void follow(net::Conn& conn) noexcept { conn_ = &conn; }

  Buffer input;
  Buffer output;

 private:
  /// Discards input until the client has all that was sent, or has left. Returns false if it is too slow.
  [[nodiscard]] bool await_delivery();

  void abandon(const Error& error) noexcept;

  net::Conn* conn_;
  const http::ServeOptions& options_;
  const Context& ctx_;
};

}  // namespace dunlin::http::detail
