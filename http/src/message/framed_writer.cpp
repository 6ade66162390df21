#include "message/framed_writer.hpp"

#include "message/field_lines.hpp"
#include "message/trailers.hpp"

namespace dunlin::http::detail {
namespace {

/// Up to this size, a copy is cheaper than a second write for the chunk's ending.
constexpr std::size_t largest_copied_chunk = std::size_t{60} << 10;

}  // namespace

Result<> FramedWriter::write(const Context& ctx, std::string_view bytes) {
  if (state_ && !bytes.empty()) state_ = send(context_for(ctx), bytes);
  if (state_) written_ += bytes.size();
  return state_;
}

Result<> FramedWriter::set_trailers(const http::Headers& trailers) {
  if (framing_ == BodyFraming::counted) return no_room_for_trailers();
  trailers_ = fit_for_trailers(trailers);
  return {};
}

Result<> FramedWriter::finish() {
  DUNLIN_TRY(state_);
  if (remaining_ != 0)
    return fail(Errc::eof, fmt::format("the body is {} bytes short of its Content-Length", remaining_));
  if (framing_ != BodyFraming::chunked) return {};
  output_.append("0\r\n");
  for (const http::Field field : trailers_) write_field(output_, field);
  output_.append("\r\n");
  return {};
}

Result<std::size_t> FramedWriter::bypassed(Result<std::size_t> sent) {
  remaining_ -= sent.value_or(0);
  written_ += sent.value_or(0);
  connection_lost_ = !sent;
  if (!sent) state_ = fail(sent.error());
  return sent;
}

Result<> FramedWriter::send(const Context& ctx, std::string_view bytes) {
  DUNLIN_TRY(ctx.check());
  if (framing_ == BodyFraming::counted) {
    if (bytes.size() > remaining_) return fail(Errc::too_large, "the body is longer than its Content-Length");
    remaining_ -= bytes.size();
  }
  if (framing_ != BodyFraming::chunked) return flush_or_lose(ctx, bytes);
  write_number(output_, bytes.size(), 16);
  output_.append("\r\n");
  if (bytes.size() <= largest_copied_chunk) {
    output_.append(bytes);
  } else {
    DUNLIN_TRY(flush_or_lose(ctx, bytes));
  }
  return flush_or_lose(ctx, "\r\n");
}

Result<> FramedWriter::flush_or_lose(const Context& ctx, std::string_view tail) {
  Result<> flushed = flush(ctx, tail);
  connection_lost_ = !flushed;
  return flushed;
}

}  // namespace dunlin::http::detail
