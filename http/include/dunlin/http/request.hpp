#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/request_parts.hpp>
#include <dunlin/http/headers.hpp>
#include <dunlin/http/query.hpp>
#include <dunlin/net/address.hpp>

#include <forward_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dunlin::detail {
struct RequestAccess;
}

namespace dunlin::http {

/// A request's body, as a stream.
class BodyReader {
 public:
  explicit BodyReader(detail::BodySource& source) noexcept : source_(source) {}
  BodyReader(const BodyReader&) = delete;
  BodyReader& operator=(const BodyReader&) = delete;
  ~BodyReader() = default;

  /// At least one byte, or `Errc::eof` at the end of the body. It parks, and fails when the context ends.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

 private:
  friend class Request;

  detail::BodySource& source_;
  std::string_view unread_;  // of the source's last piece
};

/// A request that the server has received. It and its views are valid until the response has been sent.
/// One goroutine at a time may use it.
class Request {
 public:
  /// For the library's protocols.
  Request(const detail::RequestHead& head, detail::BodySource& body, const net::Address& remote, Context ctx) noexcept;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() = default;

  [[nodiscard]] std::string_view method() const noexcept { return head_.method; }
  /// As it was sent: "/a%20b?x=1".
  [[nodiscard]] std::string_view target() const noexcept { return head_.target; }
  /// Decoded, and without the query: "/a b".
  [[nodiscard]] std::string_view path() const;
  /// The authority of an absolute target, or else the Host header.
  [[nodiscard]] std::string_view host() const noexcept { return head_.host; }

  /// The pattern of the route that matched, or nothing.
  [[nodiscard]] std::string_view route() const noexcept { return route_; }
  /// The decoded value of `{name}` or `{name...}` in the route. Empty if the route has no such part.
  [[nodiscard]] std::string_view param(std::string_view name) const;

  [[nodiscard]] const Query& query() const;
  /// The first value of `name` in the query.
  [[nodiscard]] std::optional<std::string_view> query(std::string_view name) const { return query().get(name); }

  [[nodiscard]] const Headers& headers() const noexcept { return headers_; }
  [[nodiscard]] Headers& headers() noexcept { return headers_; }
  [[nodiscard]] const net::Address& remote_address() const noexcept { return remote_; }

  /// The whole body, less what `body_reader()` has taken. The first call parks until it has come, or `context()` ends.
  /// A handler that returns the error answers with the right status: 400, 408, or 413 past `max_body`.
  [[nodiscard]] Result<std::string_view> body();
  [[nodiscard]] BodyReader& body_reader() noexcept { return reader_; }

  [[nodiscard]] Context context() const noexcept { return ctx_; }
  /// For middleware: the Context that later handlers get.
  void set_context(Context ctx) noexcept { ctx_ = std::move(ctx); }

 private:
  friend struct detail::RequestAccess;

  struct Decoded {
    std::string_view raw;
    std::string text;
  };

  std::string_view decode(std::string_view raw) const;

  const detail::RequestHead& head_;
  const net::Address& remote_;
  Context ctx_;
  Headers headers_;
  std::string_view route_;
  BodyReader reader_;
  std::string gathered_;  // the body, if it came in more than one piece
  std::optional<std::string_view> body_;
  mutable std::optional<Query> query_;
  mutable std::forward_list<Decoded> decoded_;
};

}  // namespace dunlin::http
