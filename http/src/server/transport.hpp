#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/conn_access.hpp>
#include <dunlin/http/serve.hpp>

namespace dunlin::detail {

/// A connection while it is awake: its buffers, and its I/O under the server's limits.
/// One goroutine may use the input while another uses the output.
class Transport {
 public:
  Transport(net::Conn& conn, const http::ServeOptions& options, const Context& ctx) noexcept
      : conn_(conn), options_(options), ctx_(ctx) {}

  /// The server's context for handlers: it ends when the drain has run out.
  [[nodiscard]] const Context& context() const noexcept { return ctx_; }
  [[nodiscard]] const net::Address& remote_address() const noexcept { return conn_.remote_address(); }

  /// Parks until there is more input.
  [[nodiscard]] Result<std::size_t> fill(const Context& ctx) { return socket().read(ctx, input); }

  /// Starts to send the output without parking, if nothing is in the way, and says whether it did.
  bool post() { return output.empty() || socket().post(output); }

  /// Parks until the kernel has what was posted, the output, and then `tail`. A failure aborts the connection.
  [[nodiscard]] Result<> flush(const Context& ctx, std::string_view tail);
  [[nodiscard]] Result<> flush() { return flush(ctx_, {}); }

  /// Sends the output and a FIN, then discards input for a while. Closing with unread input would send a reset, and
  /// the client could lose the response to it.
  void linger();

  /// Whether the kernel holds bytes that the client has not acknowledged.
  [[nodiscard]] bool has_unsent() const;

  void abort() noexcept { ConnAccess::abort(conn_); }

  Buffer input;
  Buffer output;

 private:
  [[nodiscard]] Socket& socket() const noexcept { return ConnAccess::socket(conn_); }

  net::Conn& conn_;
  const http::ServeOptions& options_;
  const Context& ctx_;
};

}  // namespace dunlin::detail
