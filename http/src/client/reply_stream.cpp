#include "client/reply_stream.hpp"

#include "message/failure.hpp"

namespace dunlin {

Result<std::size_t> detail::ReplyStream::read(const Context& ctx, std::span<char> buffer) {
  for (;;) {
    const std::size_t count =
        gzip ? DUNLIN_TRY(gzip->decode(unread, buffer)) : unread.copy(buffer.data(), buffer.size());
    if (!gzip) unread.remove_prefix(count);
    if (count != 0) return count;
    unread = DUNLIN_TRY(call->next(ctx));
    if (!unread.empty()) continue;
    return gzip && !gzip->complete() ? fail(std::errc::bad_message, "gzip: the body is cut short") : fail(Errc::eof);
  }
}

namespace http {

ReplyBody::ReplyBody(std::unique_ptr<detail::ReplyStream> stream) noexcept : stream_(std::move(stream)) {}
ReplyBody::ReplyBody(ReplyBody&& other) noexcept = default;
ReplyBody& ReplyBody::operator=(ReplyBody&& other) noexcept = default;
ReplyBody::~ReplyBody() = default;

Result<std::size_t> ReplyBody::read(const Context& ctx, std::span<char> buffer) {
  if (!stream_) return dunlin::fail(Errc::closed);
  if (buffer.empty()) return 0;
  DUNLIN_TRY(ctx.check());
  Result<std::size_t> count = stream_->read(ctx, buffer);
  if (count || count.error() == Errc::eof) return count;
  return dunlin::fail(detail::wrap_unless_status(count.error(), stream_->subject));
}

Result<std::string> ReplyBody::read_all(const Context& ctx) {
  if (!stream_) return dunlin::fail(Errc::closed);
  const std::size_t most = stream_->max_body;
  std::string all;
  detail::Buffer space;
  const std::span<char> piece = space.reserve(std::size_t{30} << 10);
  while (all.size() <= most && (stream_->gzip || stream_->call->declared_remainder() <= most - all.size())) {
    const Result<std::size_t> count = read(ctx, piece);
    if (!count && count.error() == Errc::eof) return all;
    all.append(piece.data(), DUNLIN_TRY(count));
  }
  return dunlin::fail(Errc::too_large, fmt::format("{}: the reply is larger than {} bytes", stream_->subject, most));
}

}  // namespace http
}  // namespace dunlin
