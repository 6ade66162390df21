#pragma once

#include <dunlin/core/trace.hpp>
#include <dunlin/detail/request_parts.hpp>
#include <dunlin/http/client_message.hpp>

#include "content/gzip.hpp"

namespace dunlin::http::detail {

/// A reply's body, as that was sent.
class ReplySource : public BodySource {
 public:
  virtual ~ReplySource() = default;

  /// How much is known to be still to come.
  [[nodiscard]] virtual std::uint64_t declared_remainder() const noexcept = 0;

  virtual Result<http::UpgradedConn> take_connection() {
    return fail(std::errc::invalid_argument, "the reply has not switched its connection to another protocol");
  }
};

/// The inside of a ReplyBody.
struct ReplyStream {
  static http::ReplyBody body_of(std::unique_ptr<ReplySource> source) {
    return http::ReplyBody(std::make_unique<ReplyStream>(std::move(source)));
  }
  static ReplyStream& of(http::ReplyBody& body) noexcept { return *body.stream_; }

  explicit ReplyStream(std::unique_ptr<ReplySource> from) noexcept : source(std::move(from)) {}

  Result<std::size_t> read(const Context& ctx, std::span<char> buffer);
  Result<std::string_view> read_piece(const Context& ctx);
  /// Drops the body if it is short and on its way, so that its connection can be used again.
  void discard(const Context& ctx) const;
  [[nodiscard]] std::unexpected<Error> failure(const Error& error) const;

  std::unique_ptr<trace::Span> span;  // first, so that it ends last
  std::unique_ptr<ReplySource> source;
  std::size_t max_body = SIZE_MAX;
  std::string subject;  // "GET http://host/path", for errors
  std::optional<GzipDecoder> gzip;
  std::string_view unread;  // of the source's last piece
  Buffer inflated;          // for `read_piece`
};

}  // namespace dunlin::http::detail
