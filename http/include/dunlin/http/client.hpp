// An HTTP/1.1 client, for http and https.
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

struct ClientRequest {
  std::string method = "GET";
  /// Spaces and other bytes that a URL cannot hold are percent-encoded. "user:password@" becomes Basic authorization.
  std::string url = {};
  Headers headers = {};
  std::string body = {};
  /// If set, it writes the body: chunked, unless a Content-Length header is set. It runs in a goroutine of its own,
  /// until the reply has been read or dropped, which ends its Context and waits for it. If it fails, so does the call.
  Stream stream = {};
};

/// A reply's body, as a stream. It is move-only, and may outlive its Client. Reading it to the end frees the
/// connection for another request; dropping it sooner closes that.
class ReplyBody {
 public:
  /// For a Transport that has all of it already.
  explicit ReplyBody(std::string bytes = {}, const Headers& trailers = {});
  ReplyBody(ReplyBody&& other) noexcept;
  ReplyBody& operator=(ReplyBody&& other) noexcept;
  ~ReplyBody();

  /// At least one byte, or `Errc::eof` at the end. A body that was cut short gives another error.
  /// A read whose context ended loses nothing.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// The same without a copy: a view that is valid until the next read, and is empty at the end.
  [[nodiscard]] Result<std::string_view> read_piece(const Context& ctx);

  /// All that is left, up to `max_body`.
  [[nodiscard]] Result<std::string> read_all(const Context& ctx);

  /// The fields that followed the body. There are none until all of it has been read.
  [[nodiscard]] Headers trailers() const;

 private:
  friend struct detail::ReplyStream;
  explicit ReplyBody(std::unique_ptr<detail::ReplyStream> stream) noexcept;

  std::unique_ptr<detail::ReplyStream> stream_;
};

template <class Body>
struct BasicReply {
  int status = 0;
  Headers headers = {};
  Body body = Body();
  /// The last one, after redirects.
  std::string url = {};
  /// In a StreamingReply they have yet to come, and the body has them.
  Headers trailers = {};
};

using Reply = BasicReply<std::string>;
using StreamingReply = BasicReply<ReplyBody>;

/// Makes one exchange, and returns once the reply's headers are in. Redirects, gzip and `max_body` are the Client's
/// business. The request is shared, since its body may still be going then; its `url` is the first that was asked for.
/// Many goroutines call it at once.
using Transport =
    std::function<Result<StreamingReply>(const Context&, const Url&, const std::shared_ptr<ClientRequest>&)>;

/// Connects to "host:port". Many goroutines call it at once.
using Dialer = std::function<Result<net::Conn>(const Context&, std::string_view address)>;

/// Every limit is on. `Duration::max()` lifts a timeout. The timeouts bound silence; a Context bounds the whole call.
struct ClientOptions {
  net::TlsClient tls = {};
  Duration dial_timeout = 10s;
  /// From the end of the request to the end of the reply's headers.
  Duration header_timeout = 60s;
  /// For each read of a reply's body, and for each 256 KiB of a request's.
  Duration body_timeout = 60s;
  /// A connection that has been idle for longer is closed when the client is next used.
  Duration idle_timeout = 90s;
  /// To one scheme, host and port. Further requests wait their turn. By default a Client has 256, and a proxy one
  /// for each of its callers, so that long responses cannot starve the others.
  std::optional<std::size_t> max_connections_per_host = {};
  /// To all hosts together.
  std::size_t max_idle = 256;
  std::size_t max_header = std::size_t{64} << 10;
  /// For a body that is read whole, after gzip has been undone. `Errc::too_large`.
  std::size_t max_body = std::size_t{8} << 20;
  /// More is an error. With zero, a redirect is returned like any other reply.
  std::size_t max_redirects = 10;
  /// Asks for gzip and undoes it, unless the request has an Accept-Encoding or a Range of its own.
  bool gzip = true;
  /// Tells the server how long the Context has left, in `timeout_header`.
  bool send_deadline = true;

  /// Further headers that may follow a redirect to another origin.
  std::vector<std::string> redirect_headers = {};
  /// An older connection is not used again.
  Duration max_lifetime = Duration::max();
  /// If set, its connections are counted in `metrics::registry()`, as the `net::Pool` of this name.
  std::string pool_name = {};
  /// In place of `net::dial`: to reach a Unix socket, or to refuse some addresses. For https, TLS is put on top of it.
  Dialer dial = {};
  /// In place of `network_transport` with these options.
  Transport transport = {};
};

/// The Transport that a Client has by default, with a pool of its own: for one that adds to it.
[[nodiscard]] Transport network_transport(const ClientOptions& options = {});

/// A pool of keep-alive connections. It is a handle: copies share the pool, and any goroutine may use it.
///
/// Its calls park, and fail with the context's error when that ends. Any status is a reply, and not an error.
/// A request is sent again only if it is idempotent, has no stream, and met a pooled connection that was already dead.
/// A redirect to another origin keeps only the standard headers that hold no secret, such as Accept, Content-Type,
/// Range and User-Agent; and `redirect_headers`.
class Client {
 public:
  /// Panics if `max_connections_per_host` is zero.
  explicit Client(const ClientOptions& options);
  Client() : Client(ClientOptions()) {}

  [[nodiscard]] Result<Reply> get(const Context& ctx, std::string_view url) const;
  [[nodiscard]] Result<Reply> post(const Context& ctx, std::string_view url, std::string_view content_type,
                                   std::string body) const;

  /// Any request, and the whole of its reply.
  [[nodiscard]] Result<Reply> fetch(const Context& ctx, ClientRequest request) const;

  /// Returns once the headers are in. `ctx` has no more say after that.
  [[nodiscard]] Result<StreamingReply> send(const Context& ctx, ClientRequest request) const;

  /// It does nothing to a `transport` that was given.
  void close_idle() const;

 private:
  std::shared_ptr<const detail::Network> network_;
};

}  // namespace dunlin::http
