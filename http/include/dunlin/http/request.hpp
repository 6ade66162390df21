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

/// A request's body, as a stream.
class BodyReader final : private detail::BodySource {
 public:
  BodyReader(const BodyReader&) = delete;
  BodyReader& operator=(const BodyReader&) = delete;
  ~BodyReader() = default;

  /// At least one byte, or `Errc::eof` at the end of the body. It parks, and fails when the context ends.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// For a handler that collects the body itself: counts `count` more bytes against the memory budget, until the
  /// request ends. It parks while the budget is used up, and then fails with `Errc::full`, which is a 503.
  [[nodiscard]] Result<> keep(const Context& ctx, std::size_t count);

 private:
  friend class Request;
  friend struct detail::RequestAccess;

  BodyReader(detail::BodySource& source, const detail::RequestHead* head) noexcept : source_(source), head_(head) {}

  Result<std::string_view> next(const Context& ctx) override;
  bool finished() const noexcept override { return unread_.empty() && source_.finished(); }

  detail::BodySource& source_;
  const detail::RequestHead* head_;  // null if the bytes have been counted before
  std::string_view unread_;          // of the source's last piece
  std::size_t kept_ = 0;
  detail::Allowance allowance_;
};

/// What became of a response.
struct Delivery {
  /// That of the response; or `status_hung_up`, if it failed or was cut short because the caller gave up.
  int status = 0;
  /// Of the body.
  std::uint64_t bytes = 0;
  bool complete = true;
};

/// A request that the server has received. It and its views are valid until the response has been sent, even if its
/// headers are changed meanwhile.
/// One goroutine at a time may use it, but any may call `context`.
class Request {
 public:
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() = default;

  [[nodiscard]] std::string_view method() const noexcept { return head_.method; }
  /// As it was sent: "/a%20b?x=1".
  [[nodiscard]] std::string_view target() const noexcept { return head_.target; }
  /// Its two parts, not decoded: "/a%20b" and "x=1". They have no scheme or host, even if the target does.
  [[nodiscard]] std::string_view raw_path() const noexcept { return head_.path; }
  [[nodiscard]] std::string_view raw_query() const noexcept { return head_.query; }
  /// Decoded, and without the query: "/a b".
  [[nodiscard]] std::string_view path() const;
  /// The authority of an absolute target, or else the Host header.
  [[nodiscard]] std::string_view host() const noexcept { return head_.host; }
  /// "HTTP/1.0", "HTTP/1.1" or "HTTP/2".
  [[nodiscard]] std::string_view version() const noexcept { return head_.version; }

  /// The pattern of the route that matched, or nothing. If that route's handler is another Router, it has each segment
  /// from whichever of the two patterns is the more specific there.
  [[nodiscard]] std::string_view route() const noexcept { return route_; }
  /// The decoded value of `{name}` or `{name...}` in the route. Empty if the route has no such part. A value never has
  /// ".." between slashes, and never starts with a slash. The middleware of a mounted Router also
  /// gets the parameters of its prefix, whichever route answers.
  [[nodiscard]] std::string_view param(std::string_view name) const;

  [[nodiscard]] const Query& query() const;
  /// The first value of `name` in the query.
  [[nodiscard]] std::optional<std::string_view> query(std::string_view name) const { return query().get(name); }

  [[nodiscard]] const Headers& headers() const noexcept { return headers_; }
  [[nodiscard]] Headers& headers() noexcept { return headers_; }
  [[nodiscard]] const net::Address& remote_address() const noexcept { return caller_.address(); }
  /// Nothing on a plain connection.
  [[nodiscard]] std::optional<net::TlsInfo> tls() const { return caller_.tls(); }

  /// Unquoted and percent-decoded, from every Cookie header.
  [[nodiscard]] const Query& cookies() const;
  [[nodiscard]] std::optional<std::string_view> cookie(std::string_view name) const { return cookies().get(name); }

  /// What follows "Bearer", in any case, in the Authorization header. Never empty.
  [[nodiscard]] std::optional<std::string_view> bearer_token() const noexcept;

  /// The whole body, less what `body_reader()` has taken. The first call parks until it has come, or `context()` ends.
  /// A handler that returns the error answers with the right status: 400, 408, 413 past `max_body`, or 503 if the
  /// memory budget has had no room for it for ten seconds.
  [[nodiscard]] Result<std::string_view> body();
  /// After `body()`, it gives those bytes again.
  [[nodiscard]] BodyReader& body_reader() noexcept { return reader_; }
  /// The fields that followed the body. There are none until all of it has been read. Middleware has not seen them, so
  /// trust them no more than the body.
  [[nodiscard]] Headers trailers() const;

  /// It has the server's values. It ends when the caller hangs up, when the time in the caller's `timeout_header` has
  /// passed, or when the server's drain runs out. A hang-up is watched for from the handler's first park or yield.
  /// This call never parks.
  [[nodiscard]] Context context() const;
  /// How long the request waited before its turn came: in the kernel's queues, and for a P. Its timeouts and its
  /// latency include that time.
  [[nodiscard]] Duration waited() const noexcept { return head_.waited; }
  /// For middleware: the Context that later handlers get.
  void set_context(Context ctx) noexcept { ctx_ = std::move(ctx); }

  /// Has `fn` called when the response has ended, streamed or not, complete or not. The last to be added runs first.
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
