#include "client/upload.hpp"

#include <dunlin/detail/recover.hpp>

#include "message/failure.hpp"
#include "net/internal/conn_access.hpp"
#include "net/internal/paced_write.hpp"

namespace dunlin::http::detail {
namespace {

constexpr Duration wait_for_last_write = 50ms;

class UploadWriter final : public FramedWriter {
 public:
  UploadWriter(OutgoingFraming framing, Buffer& output, net::Conn& conn, Duration timeout) noexcept
      : FramedWriter(framing.body, framing.length, output), head_(output), conn_(conn), timeout_(timeout) {}

  Result<> flush(const Context& ctx, std::string_view tail) override {
    Result<> written = paced_write(ctx, conn_, head_, tail, timeout_);
    server_stopped_reading =
        !written && written.error() != Errc::deadline_exceeded && written.error() != Errc::canceled;
    return written;
  }

  bool server_stopped_reading = false;

 private:
  Buffer& head_;
  net::Conn& conn_;
  Duration timeout_;
};

Result<> write_body(const Context& ctx, http::ClientRequest& request, UploadWriter& writer) {
  DUNLIN_TRY(writer.flush(ctx, {}));
  Result<> written;
  DUNLIN_TRY(recover([&] { written = request.stream ? request.stream(ctx, writer) : writer.write(ctx, request.body); },
                     [] { return "the stream of an outgoing request"; }));
  DUNLIN_TRY(written);
  DUNLIN_TRY(writer.finish());
  // A counted body has no ending, and a server that has it all may have closed already.
  return writer.has_output() ? writer.flush(ctx, {}) : Result<>();
}

}  // namespace

Upload::Upload(const Context& ctx, net::Conn& conn, Buffer head, http::ClientRequest& request, OutgoingFraming framing,
               Duration timeout)
    : ctx_(ctx.without_cancel().with_cancel()), conn_(conn), output_(std::move(head)) {
  running_.go([this, &request, framing, timeout] { run(request, framing, timeout); });
}

void Upload::run(http::ClientRequest& request, OutgoingFraming framing, Duration timeout) {
  UploadWriter writer(framing, output_, conn_, timeout);
  const Result<> sent = write_body(ctx_, request, writer);
  complete_ = sent.has_value();
  ended_at_ = now();
  if (sent || writer.server_stopped_reading) return;
  // To whoever reads the reply, eof would say that all of it had come.
  const Error fault = sent.error() == Errc::eof
                          ? Error(std::errc::io_error, sent.error().message()).caused_by(sent.error())
                          : sent.error();
  fault_ = wrap_unless_status(fault, "the request's body");
  aborted_ = true;
  conn_.abort();
}

bool Upload::completes() {
  return running_.wait(Context().with_timeout(wait_for_last_write)) && complete_;
}

}  // namespace dunlin::http::detail
