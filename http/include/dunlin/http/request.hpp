/// @file
/// `Request`: what a handler receives.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/allowance.hpp>
#include <dunlin/detail/request_parts.hpp>
#include <dunlin/http/headers.hpp>
#include <dunlin/http/query.hpp>
#include <dunlin/net/address.hpp>

#include <forward_list>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dunlin::http::detail {
struct RequestAccess;
}

namespace dunlin::http {

/// Reads a request's body piece by piece. Get it from `Request::body_reader`.
class BodyReader final : private detail::BodySource {
 public:
  BodyReader(const BodyReader&) = delete;
  BodyReader& operator=(const BodyReader&) = delete;
  ~BodyReader() = default;

  /// Waits for at least one byte of the body, copies what has come into `buffer`, and returns the count. Fails with
  /// `Errc::eof` at the end of the body, or with the context's error if `ctx` is cancelled.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Counts `count` more bytes against `Options::memory_budget` until the request ends. Call this for each piece if you
  /// collect the body in memory yourself.
  ///
  /// It waits while the budget is used up. After ten seconds it fails with `Errc::full`, which a handler can return as
  /// a 503. Fails with the context's error if `ctx` is cancelled during the wait.
  [[nodiscard]] Result<> keep(const Context& ctx, std::size_t count);

 private:
  friend class Request;
  friend struct detail::RequestAccess;

  BodyReader(detail::BodySource& source, const detail::RequestHead* head) noexcept : source_(source), head_(head) {}

  Result<std::string_view> next(const Context& ctx) override;
  bool finished() const noexcept override { return unread_.empty() && source_.finished(); }
  bool has_arrived() const override { return unread_.size() <= short_body && source_.has_arrived(); }

  detail::BodySource& source_;
  const detail::RequestHead* head_;  // null if the bytes have been counted before
  std::string_view unread_;          // of the source's last piece
  std::size_t kept_ = 0;
  detail::Allowance allowance_;
};

/// How the sending of a response ended: see `Request::on_finish`.
struct Delivery {
  /// The response's status. It is `status_hung_up` if the response failed or was cut short because the client gave up.
  int status = 0;
  /// How many bytes of the body were sent.
  std::uint64_t bytes = 0;
  /// False if the response was cut short.
  bool complete = true;
};

/// A request that the server has received, and passes to your handler.
///
/// The Request, and every `std::string_view` that it returns, is valid until the response has been sent. That holds
/// even if you change its headers. Only one goroutine may use a Request at a time, but any goroutine may call
/// `context`. Only reading the body and `send_interim` wait.
class Request {
 public:
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() = default;

  /// Returns the method, such as `GET`.
  [[nodiscard]] std::string_view method() const noexcept { return head_.method; }

  /// Returns the request's target as the client sent it, such as `/a%20b?x=1`.
  [[nodiscard]] std::string_view target() const noexcept { return head_.target; }

  /// Returns the target's path, not decoded, such as `/a%20b`. It has no scheme or host, even if the target has.
  [[nodiscard]] std::string_view raw_path() const noexcept { return head_.path; }

  /// Returns the target's query, not decoded and without the question mark, such as `x=1`.
  [[nodiscard]] std::string_view raw_query() const noexcept { return head_.query; }

  /// Returns the decoded path, without the query, such as `/a b`.
  [[nodiscard]] std::string_view path() const;

  /// Returns the host and any port: from the target if that is an absolute URL, and otherwise from the Host header.
  [[nodiscard]] std::string_view host() const noexcept { return head_.host; }

  /// Returns `HTTP/1.0`, `HTTP/1.1` or `HTTP/2`.
  [[nodiscard]] std::string_view version() const noexcept { return head_.version; }

  /// Returns the pattern of the route that matched, such as `/notes/{id}`, or an empty string if none did.
  ///
  /// If that route's handler is another Router, each segment comes from whichever of the two patterns is more specific
  /// there.
  [[nodiscard]] std::string_view route() const noexcept { return route_; }

  /// Returns the decoded value of `{name}` or `{name...}` in the route's pattern, or an empty string if the pattern has
  /// no such part.
  ///
  /// A value never has a `..` segment, and never starts with a slash. The middleware of a mounted Router can also read
  /// the parameters of its prefix, whichever route answers.
  [[nodiscard]] std::string_view param(std::string_view name) const;

  /// Returns all the decoded parameters of the query.
  [[nodiscard]] const Query& query() const;

  /// Returns the first value of `name` in the query, decoded, or nothing if there is none.
  [[nodiscard]] std::optional<std::string_view> query(std::string_view name) const { return query().get(name); }

  /// Returns the request's headers.
  [[nodiscard]] const Headers& headers() const noexcept { return headers_; }

  /// Returns the request's headers, which middleware may change before the handler sees them.
  [[nodiscard]] Headers& headers() noexcept { return headers_; }

  /// Returns the address of the connection's other end. Behind a proxy, that is the proxy's address: see
  /// `client_address`.
  [[nodiscard]] const net::Address& remote_address() const noexcept { return caller_.address(); }

  /// Returns the address of the client that the request first came from.
  ///
  /// That is `remote_address()`, unless it is one of `ServeOptions::trusted_proxies`. Then it is the last address in
  /// X-Forwarded-For that is not a trusted proxy's. Its port is zero if the header gives none.
  [[nodiscard]] net::Address client_address() const;

  /// Returns what the TLS handshake agreed, or nothing on a plain connection.
  [[nodiscard]] std::optional<net::TlsInfo> tls() const { return caller_.tls(); }

  /// Returns the cookies of every Cookie header, unquoted and percent-decoded.
  [[nodiscard]] const Query& cookies() const;

  /// Returns the value of the first cookie called `name`, or nothing if there is none.
  [[nodiscard]] std::optional<std::string_view> cookie(std::string_view name) const { return cookies().get(name); }

  /// Returns the token of an `Authorization: Bearer token` header, or nothing if there is none. The word Bearer may be
  /// in any case. The token is never empty.
  [[nodiscard]] std::optional<std::string_view> bearer_token() const noexcept;

  /// Returns the whole body as it was sent, except for any part that you have already read with `body_reader()`. To
  /// undo a Content-Encoding, use `read_content`.
  ///
  /// The first call waits until the body has arrived. It fails if the client disconnects or `context()` is cancelled
  /// first. Return an error from your handler to answer with the right status:
  /// - 400 if the body is malformed.
  /// - 408 if the client is slower than `body_timeout` allows.
  /// - 413 if the body is longer than `max_body`.
  /// - 503 if `Options::memory_budget` has had no room for the body for ten seconds.
  [[nodiscard]] Result<std::string_view> body();

  /// Returns a reader, to take the body piece by piece. After a call of `body()`, the reader gives those bytes again.
  [[nodiscard]] BodyReader& body_reader() noexcept { return reader_; }

  /// Returns the header fields that followed the body. They are empty until the whole body has been read. Middleware
  /// has not checked them, so trust them no more than the body.
  [[nodiscard]] Headers trailers() const;

  /// Returns the request's context, to pass to whatever your handler waits for. This call never waits.
  ///
  /// The context has the values of the context that was given to `http::serve`. It is cancelled when the client
  /// disconnects, when the time in the client's `timeout_header` has passed, or when `ServeOptions::drain_timeout` runs
  /// out during a shutdown.
  ///
  /// dunlin notices that a client has disconnected only after the handler first waits for something. In a long loop
  /// that only computes, call `yield()` and then check `req.context().done()`.
  [[nodiscard]] Context context() const;

  /// Returns when the client will stop waiting, if it has said so in `timeout_header` or `grpc-timeout`.
  [[nodiscard]] std::optional<TimePoint> client_deadline() const noexcept {
    return head_.deadline != detail::never ? std::optional(head_.deadline) : std::nullopt;
  }

  /// Lets this request and its response go on for days, and be silent for hours, as a gRPC stream may. Call it before
  /// you read the body, and bound what you keep of the body yourself. It never waits.
  ///
  /// It lifts `max_body` and `body_timeout`. In HTTP/2, a client that reads slowly then slows the response's writer for
  /// any length of time. `ServeOptions::ping_interval` still finds a client that has gone.
  void allow_endless_stream() noexcept;

  /// Sends an interim response, such as 103 Early Hints, ahead of the one that the handler will return. An HTTP/1.0
  /// client gets none. Panics unless `status` is from 102 to 199.
  ///
  /// Call it from the handler's own goroutine, before the handler returns. It waits while the client is slow to read,
  /// and fails if the client has gone.
  [[nodiscard]] Result<> send_interim(int status, const Headers& headers);

  /// Returns how long the request waited before the server started on it, in the kernel's queues and for a CPU. That
  /// time counts towards the request's timeouts and its latency.
  [[nodiscard]] Duration waited() const noexcept { return head_.waited; }

  /// Replaces the context that later middleware and the handler get. Middleware uses this to add a value or a deadline.
  void set_context(Context ctx) noexcept { ctx_ = std::move(ctx); }

  /// Has the server call `fn` when the response has ended, whether it was streamed or not, and complete or not. The
  /// function that was added last runs first. If `fn` throws, the server logs the panic.
  void on_finish(std::move_only_function<void(const Delivery&)> fn) { on_finish_.push_front(std::move(fn)); }

 private:
  friend struct detail::RequestAccess;

  struct Decoded {
    std::string_view raw;
    std::string text;
  };

  Request(detail::RequestHead& head, detail::BodySource& body, detail::Caller& caller) noexcept;

  std::string_view decode(std::string_view raw) const;

  detail::RequestHead& head_;
  detail::Caller& caller_;
  std::optional<Context> ctx_;  // once middleware has set one
  std::forward_list<detail::Buffer> outgrown_headers_;
  Headers headers_;
  std::string_view route_;
  std::forward_list<std::string_view> nested_routes_;  // the innermost first; empty unless several routers matched
  const detail::ParameterScope* scope_ = nullptr;      // while a Router's chain of middleware runs
  mutable bool server_failed_ = false;
  bool path_is_disputed_ = false;
  bool has_route_timeout_ = false;
  bool origin_is_trusted_ = false;
  detail::Refusal refusal_ = detail::Refusal::none;
  BodyReader reader_;
  detail::Allowance parsed_;
  std::string gathered_;  // the body, if it came in more than one piece
  std::optional<std::string_view> body_;
  mutable std::optional<Query> query_;
  mutable std::optional<Query> cookies_;
  mutable std::forward_list<Decoded> decoded_;
  std::forward_list<std::move_only_function<void(const Delivery&)>> on_finish_;
};

}  // namespace dunlin::http
