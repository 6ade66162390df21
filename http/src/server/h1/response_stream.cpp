#include "server/h1/response_stream.hpp"

#include "message/access.hpp"
#include "server/exchange/answer.hpp"

namespace dunlin::http::detail {
namespace {

/// Below this, asking whether a file is in memory costs more than copying it.
constexpr std::uint64_t least_sent_in_place = std::uint64_t{128} << 10;

/// Of a file that is not known to be in memory, this much is copied before asking again.
constexpr std::uint64_t most_copied_at_once = std::uint64_t{4} << 20;

class StreamWriter final : public FramedWriter {
 public:
  StreamWriter(const ResponseFraming& framing, Transport& transport, const Caller& caller) noexcept
      : FramedWriter(framing.body, framing.length, transport.output), transport_(transport), caller_(caller) {}

  Result<> write_file(const Context& given, const file::File& file, std::uint64_t offset, std::uint64_t size) override {
    const Context ctx = context_for(given);
    while (size != 0) {
      std::uint64_t count = 0;
      if (size >= least_sent_in_place && may_bypass(size)) {
        count = DUNLIN_TRY(bypassed(transport_.send_resident(ctx, file, offset, size)));
      }
      if (count == 0) {
        count = std::min(size, most_copied_at_once);
        DUNLIN_TRY(BodyWriter::write_file(ctx, file, offset, count));
      }
      offset += count;
      size -= count;
    }
    return {};
  }

  bool peer_has_room() const override { return transport_.socket().has_room(); }

 private:
  Result<> flush(const Context& ctx, std::string_view tail) override { return transport_.flush(ctx, tail); }
  Context context_for(const Context& ctx) const override { return caller_.ignoring_hangup(ctx); }

  Transport& transport_;
  const Caller& caller_;
};

}  // namespace

void send_stream(http::Stream& stream, const ResponseFraming& framing, Transport& transport,
                 const http::Request& request, http::Delivery& delivery) {
  // The head goes first, since the stream may have nothing to say for a long time.
  delivery.complete = transport.flush().has_value();
  if (!delivery.complete) return;
  StreamWriter writer(framing, transport, RequestAccess::caller(request));
  run_stream(stream, writer, request, delivery);
  // A missing last chunk or a short count tells the client. Where the close itself ends the body, only a reset can.
  if (!delivery.complete && framing.body == BodyFraming::until_close) transport.abort();
}

}  // namespace dunlin::http::detail
