/// @file
/// `Client`: an HTTP/1.1 client, for http and https.
#pragma once

#include <dunlin/http/headers.hpp>
#include <dunlin/http/response.hpp>
#include <dunlin/http/url.hpp>
#include <dunlin/net/tls.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace dunlin::http::detail {
class Network;
struct ReplyStream;
}  // namespace dunlin::http::detail

namespace dunlin::http {

/// A request for `Client::fetch` or `Client::send`.
struct ClientRequest {
  /// The HTTP method, such as `PUT`.
  std::string method = "GET";
  /// The URL to ask for. Spaces and other bytes that a URL cannot hold are percent-encoded. A `user:password@` before
  /// the host becomes Basic authorization.
  std::string url = {};
  /// The headers to send. The client adds others, such as Host.
  Headers headers = {};
  /// The whole body, for a request that has no `stream`.
  std::string body = {};
  /// If set, the client calls this function to write the body. The body is chunked, unless you set a Content-Length
  /// header. If the function fails, the request fails.
  ///
  /// The function runs in a goroutine of its own. Once the reply has been read or destroyed, the client cancels the
  /// function's context and waits for it to return.
  Stream stream = {};
};

/// Reads a reply's body piece by piece. It is move-only, and may outlive its Client.
///
/// If you read the body to its end, the connection is free for another request. If you destroy the body sooner, the
/// connection is closed. Each read waits, and fails with the context's error if its context is cancelled.
class ReplyBody {
 public:
  /// Makes a body from bytes that are already in memory, for a Transport of your own.
  explicit ReplyBody(std::string bytes = {}, const Headers& trailers = {});
  ReplyBody(ReplyBody&& other) noexcept;
  ReplyBody& operator=(ReplyBody&& other) noexcept;
  ~ReplyBody();

  /// Waits for at least one byte, copies what has come into `buffer`, and returns the count. Fails with `Errc::eof` at
  /// the end of the body, and with another error if the body was cut short. A cancelled read loses nothing.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Like `read`, but without a copy. Returns a view that is valid until the next read, and is empty at the end of the
  /// body.
  [[nodiscard]] Result<std::string_view> read_piece(const Context& ctx);

  /// Waits for the rest of the body, and returns it. Fails with `Errc::too_large` beyond `ClientOptions::max_body`.
  [[nodiscard]] Result<std::string> read_all(const Context& ctx);

  /// Returns the header fields that followed the body. They are empty until the whole body has been read.
  [[nodiscard]] Headers trailers() const;

 private:
  friend struct detail::ReplyStream;
  explicit ReplyBody(std::unique_ptr<detail::ReplyStream> stream) noexcept;

  std::unique_ptr<detail::ReplyStream> stream_;
};

/// A server's answer to a Client. Use it by the names Reply and StreamingReply.
template <class Body>
struct BasicReply {
  /// The HTTP status code. A status such as 404 or 500 is a reply too, and not an error.
  int status = 0;
  /// The headers that the server sent.
  Headers headers = {};
  /// The body: a string in a Reply, and a ReplyBody in a StreamingReply.
  Body body = Body();
  /// The URL that gave this reply, after any redirects.
  std::string url = {};
  /// The header fields that followed the body. In a StreamingReply this is empty: call `ReplyBody::trailers` instead.
  Headers trailers = {};
};

/// A reply whose whole body is in memory.
using Reply = BasicReply<std::string>;

/// A reply whose body you read piece by piece.
using StreamingReply = BasicReply<ReplyBody>;

/// A function that sends one request for a Client, and returns once the reply's headers have arrived. Many goroutines
/// call it at once.
///
/// The Client itself deals with redirects, gzip and `max_body`. Send the request to the Url argument, because the
/// request's own `url` is the one from before any redirects. The request is a shared pointer because its body may still
/// be being sent after the function returns.
using Transport =
    std::function<Result<StreamingReply>(const Context&, const Url&, const std::shared_ptr<ClientRequest>&)>;

/// A function that connects to `host:port` for a Client. Many goroutines call it at once.
using Dialer = std::function<Result<net::Conn>(const Context&, std::string_view address)>;

/// Options for a Client. `Duration::max()` turns a timeout off.
///
/// The timeouts limit how long the server may be silent. To limit a whole call, give its context a deadline.
struct ClientOptions {
  /// The TLS settings for https, such as the authorities to trust.
  net::TlsClient tls = {};
  /// The time limit for connecting. The TLS handshake has its own limit, in `tls`.
  Duration dial_timeout = 10s;
  /// The time limit from the end of the request to the end of the reply's headers.
  Duration header_timeout = 60s;
  /// The time limit for each read of a reply's body, and for sending each 256 KiB of a request's body.
  Duration body_timeout = 60s;
  /// A connection that has been idle for longer than this is closed when the client is next used.
  Duration idle_timeout = 90s;
  /// The most connections to one scheme, host and port. Further requests wait their turn.
  ///
  /// If this is not set, a Client has 256. A `reverse_proxy` then has no limit, so that long responses cannot starve
  /// other requests.
  std::optional<std::size_t> max_connections_per_host = {};
  /// The most idle connections, to all hosts together.
  std::size_t max_idle = 256;
  /// The most bytes in a reply's status line and headers.
  std::size_t max_header = std::size_t{64} << 10;
  /// The most bytes in a body that is read whole, after decompression. A longer body fails with `Errc::too_large`.
  std::size_t max_body = std::size_t{8} << 20;
  /// The most redirects that one call follows. One more is an error. With zero, a redirect is returned like any other
  /// reply.
  std::size_t max_redirects = 10;
  /// Asks for gzip and decompresses the reply, unless the request has its own Accept-Encoding or Range header.
  bool gzip = true;
  /// Tells the server how long is left until the context's deadline, in the header `timeout_header`.
  bool send_deadline = true;

  /// The names of further headers that the client may keep when a redirect leads to another origin.
  std::vector<std::string> redirect_headers = {};
  /// A connection that is older than this is not used again.
  Duration max_lifetime = Duration::max();
  /// If set, the client's connections have metrics in `metrics::registry()`, as a `net::Pool` of this name.
  std::string pool_name = {};
  /// Replaces `net::dial`, for example to reach a Unix socket or to refuse some addresses. For https, the client adds
  /// TLS to the connection that this returns.
  Dialer dial = {};
  /// Replaces the default, which is `network_transport` with these options.
  Transport transport = {};
};

/// Returns the Transport that a Client uses by default, with a connection pool of its own. Call it from a Transport of
/// yours that adds something to each request.
[[nodiscard]] Transport network_transport(const ClientOptions& options = {});

/// An HTTP/1.1 client with a pool of keep-alive connections. Make one Client, and share it.
///
/// ```cpp
/// const http::Client client;
/// const http::Reply reply = DUNLIN_TRY(client.get(ctx.with_timeout(2s), "http://127.0.0.1:8080/"));
/// ```
///
/// A Client is a handle: its copies share the pool, and any goroutine may use it. Each request waits for its reply, and
/// fails with the context's error if its context is cancelled. Any status is a reply, and not an error, so check
/// `reply.status`.
///
/// The client sends a request a second time only if the request is idempotent, has no stream, and met a pooled
/// connection that was already dead.
///
/// When a redirect leads to another origin, the client keeps only the standard headers that hold no secret, such as
/// Accept, Content-Type, Range and User-Agent. It also keeps those in `ClientOptions::redirect_headers`.
class Client {
 public:
  /// Makes a client with `options`. Panics if `max_connections_per_host` is zero.
  explicit Client(const ClientOptions& options);

  /// Makes a client with the default options.
  Client() : Client(ClientOptions()) {}

  /// Sends a GET request, and waits for the whole reply.
  [[nodiscard]] Result<Reply> get(const Context& ctx, std::string_view url) const;
  /// Sends a POST request with `body`, and waits for the whole reply.
  [[nodiscard]] Result<Reply> post(const Context& ctx, std::string_view url, std::string_view content_type,
                                   std::string body) const;

  /// Sends any request, and waits for the whole reply.
  [[nodiscard]] Result<Reply> fetch(const Context& ctx, ClientRequest request) const;

  /// Sends any request, and waits only for the reply's headers. Read the body from the reply. Cancelling `ctx` has no
  /// effect once `send` has returned.
  [[nodiscard]] Result<StreamingReply> send(const Context& ctx, ClientRequest request) const;

  /// Closes the connections that are not in use. It has no effect on a `ClientOptions::transport` that you supplied.
  void close_idle() const;

 private:
  std::shared_ptr<const detail::Network> network_;
};

}  // namespace dunlin::http
