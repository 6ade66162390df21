// HTTP/1.1 on one connection that the caller holds: for a load tester, a prober, or a pool of another shape.
#pragma once

#include <dunlin/detail/function_ref.hpp>
#include <dunlin/http/client.hpp>

#include <string>
#include <string_view>

namespace dunlin::http {

/// A request that is written out once, to be sent many times. Nothing is added to it but Host, its length, and the
/// URL's credentials.
class PreparedRequest {
 public:
  /// The `url` of `request` is ignored. It fails if the method is not a token, or if there is a `stream`.
  [[nodiscard]] static Result<PreparedRequest> make(const Url& url, ClientRequest request);

 private:
  friend class ClientConn;
  PreparedRequest() = default;

  std::string bytes_;
  bool is_head_ = false;
  bool asks_to_close_ = false;
};

struct ReplyHead {
  int status = 0;
  Headers headers = {};
  /// Whether the connection can carry another request.
  bool keep_alive = false;
};

/// For one goroutine at a time. Between requests it holds no buffer. It follows no redirect, tries nothing again, and
/// has no timeout but the context's.
class ClientConn {
 public:
  ClientConn() noexcept = default;
  explicit ClientConn(net::Conn conn) noexcept : conn_(std::move(conn)) {}

  /// Sends `request`, and parks until all of the reply has come. `on_body` is shown each piece of its body, as that was
  /// sent. After an error the connection must be dropped. A reply that is not valid, or whose head is longer than
  /// 256 KiB, is `std::errc::bad_message`.
  [[nodiscard]] Result<ReplyHead> exchange(const Context& ctx, const PreparedRequest& request,
                                           detail::FunctionRef<void(std::string_view)> on_body);

  /// Between requests: fails if the server has closed the connection, or with `std::errc::bad_message` if it has sent
  /// bytes that nothing asked for. It parks only if something has come, and then for 100 ms at most.
  [[nodiscard]] Result<> check_idle();

  [[nodiscard]] net::Conn& conn() noexcept { return conn_; }

 private:
  net::Conn conn_;
};

}  // namespace dunlin::http
