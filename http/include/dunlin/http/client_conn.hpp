/// @file
/// HTTP/1.1 on one connection that you hold yourself, as in a load tester, a prober or a pool of your own.
#pragma once

#include <dunlin/detail/function_ref.hpp>
#include <dunlin/http/client.hpp>

#include <string>
#include <string_view>

namespace dunlin::http {

/// A request that is formatted once, for a ClientConn to send many times. dunlin adds only Host, the body's length, and
/// any credentials in the URL.
class PreparedRequest {
 public:
  /// Formats `request` for `url`, and ignores `request.url`. Fails if the method is not a valid HTTP token, or if the
  /// request has a `stream`.
  [[nodiscard]] static Result<PreparedRequest> make(const Url& url, ClientRequest request);

 private:
  friend class ClientConn;
  PreparedRequest() = default;

  std::string bytes_;
  bool is_head_ = false;
  bool asks_to_close_ = false;
};

/// The status and the headers of a reply on a ClientConn.
struct ReplyHead {
  /// The HTTP status code.
  int status = 0;
  /// The headers that the server sent.
  Headers headers = {};
  /// True if the connection can carry another request.
  bool keep_alive = false;
};

/// Sends HTTP/1.1 requests on one connection. Most programs use Client instead.
///
/// It follows no redirects, retries nothing, and has no timeout except the context's. It holds no buffer between
/// requests. Only one goroutine may use it at a time.
class ClientConn {
 public:
  /// Makes a ClientConn whose connection is closed.
  ClientConn() noexcept = default;

  /// Takes over `conn`, which may be plain or TLS.
  explicit ClientConn(net::Conn conn) noexcept : conn_(std::move(conn)) {}

  /// Sends `request`, and waits for the whole reply. It calls `on_body` with each piece of the body, which is not
  /// decompressed.
  ///
  /// Fails with the context's error if `ctx` is cancelled. Fails with `std::errc::bad_message` if the reply is not
  /// valid, or if its status line and headers are longer than 256 KiB. After any error, do not use the connection
  /// again.
  [[nodiscard]] Result<ReplyHead> exchange(const Context& ctx, const PreparedRequest& request,
                                           detail::FunctionRef<void(std::string_view)> on_body);

  /// Checks between requests that the connection is still usable. Fails if the server has closed it, or with
  /// `std::errc::bad_message` if the server has sent bytes that nothing asked for. It waits only if something has
  /// arrived, and then for at most 100 ms.
  [[nodiscard]] Result<> check_idle();

  /// Returns the underlying connection.
  [[nodiscard]] net::Conn& conn() noexcept { return conn_; }

 private:
  net::Conn conn_;
};

}  // namespace dunlin::http
