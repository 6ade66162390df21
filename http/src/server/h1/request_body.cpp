#include "server/h1/request_body.hpp"

#include <mutex>

#include "codec/h1/response_writer.hpp"

namespace dunlin::http::detail {
namespace {

constexpr std::size_t bulk_read_size = std::size_t{60} << 10;

/// Past this, a new connection is cheaper.
constexpr std::size_t most_discarded = std::size_t{256} << 10;
constexpr Duration longest_discard = 100ms;  // the response waits for it

}  // namespace

Result<std::string_view> RequestBody::next(const Context& ctx) {
  if (const Error* earlier = fault_.get()) return fail(*earlier);
  if (!invite()) return fault_.set(http::fail(400, "the client has gone"));
  for (;;) {
    Result<std::string_view> piece = parser_.parse_body(transport_.input);
    if (!piece) return fault_.set(fail(piece.error()));
    finished_.store(parser_.finished(), std::memory_order_release);
    if (!piece->empty() || parser_.finished()) return piece;
    DUNLIN_TRY(wait_for_more(ctx));
  }
}

Result<> RequestBody::invite() {
  if (!parser_.head().expects_continue || finished() || fault() != nullptr || parser_.head().body_is_too_large())
    return {};
  const std::scoped_lock lock(invitation_);
  return std::exchange(invited_, true) ? Result<>() : transport_.interject(continue_response);
}

Result<> RequestBody::wait_for_more(const Context& given) {
  // A body is often followed by a FIN, and all of it can still be read.
  const Context ctx = caller_.ignoring_hangup(given);
  // The parser has consumed all of the input, so none is lost with the buffer.
  if (!std::exchange(head_kept_, true)) head_bytes_ = std::move(transport_.input);
  if (pace_.renew(parser_.head().body_timeout))
    transport_.input.reserve(bulk_read_size);  // a client that sends much gets room for large reads

  const TimePoint start = now();
  const Result<std::size_t> count = transport_.fill(ctx.with_timeout(pace_.patience()));
  pace_.note(count.value_or(0), start);
  if (count) return {};
  if (ctx.done()) return caller_.ignoring_hangup(given).check();
  if (count.error() != Errc::deadline_exceeded) {
    return fault_.set(http::fail(400, "the connection ended before the body did"));
  }
  return pace_.patience() > 0s ? Result<>() : fault_.set(http::fail(408, "the body came too slowly"));
}

void RequestBody::discard() {
  const bool awaits_invitation = parser_.head().expects_continue && !invited_;
  if (finished() || awaits_invitation || parser_.declared_remainder() > most_discarded) return;
  const Context ctx = transport_.context().with_timeout(longest_discard);
  for (std::size_t dropped = 0; !finished() && dropped <= most_discarded;) {
    const Result<std::string_view> piece = next(ctx);
    if (!piece) return;
    dropped += piece->size();
  }
}

}  // namespace dunlin::http::detail
