#include "server/response_stream.hpp"

#include <dunlin/detail/log.hpp>
#include <dunlin/detail/recover.hpp>

#include "message/failure.hpp"

namespace dunlin::detail {
namespace {

/// Up to this size, a copy is cheaper than a second write for the chunk's ending.
constexpr std::size_t largest_copied_chunk = std::size_t{60} << 10;

class StreamWriter final : public http::BodyWriter {
 public:
  StreamWriter(const ResponseFraming& framing, Transport& transport) noexcept
      : body_(framing.body), remaining_(framing.length), transport_(transport) {}

  Result<> write(const Context& ctx, std::string_view bytes) override {
    if (state_ && !bytes.empty()) state_ = send(ctx, bytes);
    return state_;
  }

  /// Ends the body, unless it has failed or is short.
  Result<> finish() {
    DUNLIN_TRY(state_);
    if (remaining_ != 0) return fail(Errc::eof, fmt::format("it is {} bytes short of its Content-Length", remaining_));
    if (body_ == BodyFraming::chunked) transport_.output.append(last_chunk);
    return {};
  }

  [[nodiscard]] bool connection_lost() const noexcept { return connection_lost_; }

 private:
  Result<> send(const Context& ctx, std::string_view bytes) {
    DUNLIN_TRY(ctx.check());
    if (body_ == BodyFraming::counted) {
      if (bytes.size() > remaining_) return fail(Errc::too_large, "it is longer than its Content-Length");
      remaining_ -= bytes.size();
    }
    if (body_ != BodyFraming::chunked) return flush(ctx, bytes);
    write_chunk_start(transport_.output, bytes.size());
    if (bytes.size() <= largest_copied_chunk) {
      transport_.output.append(bytes);
    } else {
      DUNLIN_TRY(flush(ctx, bytes));
    }
    return flush(ctx, chunk_end);
  }

  Result<> flush(const Context& ctx, std::string_view tail) {
    Result<> flushed = transport_.flush(ctx, tail);
    connection_lost_ = !flushed;
    return flushed;
  }

  const BodyFraming body_;
  std::uint64_t remaining_;
  Transport& transport_;
  Result<> state_;
  bool connection_lost_ = false;
};

}  // namespace

bool send_stream(http::Stream& stream, const ResponseFraming& framing, Transport& transport,
                 const http::Request& request) {
  // The head goes first, since the stream may have nothing to say for a long time.
  if (!transport.flush()) return false;
  StreamWriter writer(framing, transport);
  Result<> result;
  const Result<> survived = recover([&] { result = stream(transport.context(), writer); },
                                    [&] { return fmt::format("the stream of {}", describe(request)); });
  if (survived && result) result = writer.finish();
  if (survived && result) return true;

  if (!result && !writer.connection_lost() && result.error() != Errc::canceled) {
    log("the stream of {} failed: {}", describe(request), printable(result.error().message()));
  }
  // A missing last chunk or a short count tells the client. Where the close itself ends the body, only a reset can.
  if (framing.body == BodyFraming::until_close) transport.abort();
  return false;
}

}  // namespace dunlin::detail
