#include "client/call.hpp"

#include "message/syntax.hpp"
#include "net/internal/conn_access.hpp"
#include "net/internal/paced_write.hpp"

namespace dunlin::http::detail {
namespace {

/// A body this short fits the socket's buffer, so writing it first cannot deadlock.
constexpr std::size_t largest_inline_body = std::size_t{16} << 10;

constexpr std::size_t reply_read_size = std::size_t{60} << 10;

bool is_lost_connection(const Error& error) noexcept {
  return error == std::errc::connection_reset || error == std::errc::broken_pipe;
}

}  // namespace

Call::Call(std::shared_ptr<const Network> network, Lease lease, std::shared_ptr<http::ClientRequest> request)
    : network_(std::move(network)),
      request_(std::move(request)),
      parser_(network_->options.max_header, request_->method == "HEAD"),
      lease_(std::move(lease)) {}

Result<> Call::start(const Context& ctx, const http::Url& url) {
  Result<> answered = send(ctx, url);
  // A server that refuses a request may answer and close before it is all written.
  if (answered || is_lost_connection(answered.error())) answered = read_head(ctx);
  // The server was told this call's deadline, and may have noticed it first.
  if (answered && head.status == http::status_hung_up) answered = ctx.check();
  was_stale_ = !answered && lease_->was_reused() && !heard_ && is_lost_connection(answered.error());
  if (answered) give_back_if_finished();
  return answered;
}

Result<> Call::send(const Context& ctx, const http::Url& url) {
  if (const std::optional<TimePoint> deadline = ctx.deadline(); deadline && network_->options.send_deadline) {
    // Rounded up, so that the caller's own deadline comes first.
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::max(*deadline - now(), Duration(1)));
    request_->headers.set(http::timeout_header, std::to_string(left.count()));
  }
  Buffer output;
  const OutgoingFraming framing = DUNLIN_TRY(write_request_head(output, *request_, url.target, url.authority));
  if (!request_->stream && request_->body.size() <= largest_inline_body) {
    return paced_write(ctx, conn(), output, request_->body, network_->options.body_timeout);
  }
  upload_.emplace(ctx, conn(), std::move(output), *request_, framing, network_->options.body_timeout);
  return {};
}

Result<> Call::read_head(const Context& ctx) {
  const Duration timeout = network_->options.header_timeout;
  for (Context limit = ctx.with_timeout(timeout);;) {
    const Result<std::size_t> count = fill(limit);
    if (count) {
      heard_ = true;
      std::optional<ResponseHead> parsed = DUNLIN_TRY(parser_.parse_head(input_));
      if (!parsed) continue;
      head = *std::move(parsed);
      return {};
    }
    if (upload_) DUNLIN_TRY(upload_->check());
    if (count.error() == Errc::eof) return fail(std::errc::connection_reset, "the server closed the connection");
    if (count.error() != Errc::deadline_exceeded || ctx.done()) return fail(count.error());
    // The time runs from the end of the upload.
    const Duration waited = upload_ ? now() - std::min(upload_->ended_at(), now()) : timeout;
    if (waited >= timeout) return fail(Errc::deadline_exceeded, "no reply came within header_timeout");
    limit = ctx.with_timeout(timeout - waited);
  }
}

Result<std::size_t> Call::fill(const Context& ctx) {
  return ConnAccess::read(conn(), ctx, input_);
}

Result<std::string_view> Call::next(const Context& ctx) {
  DUNLIN_TRY(verdict_);
  while (!parser_.finished()) {
    Result<std::string_view> piece = parser_.parse_body(input_);
    if (!piece) verdict_ = fail(piece.error());
    give_back_if_finished();
    if (!piece || !piece->empty() || parser_.finished()) return piece;

    if (parser_.declared_remainder() > largest_inline_body) input_.reserve(reply_read_size);
    const Result<std::size_t> count = fill(ctx.with_timeout(network_->options.body_timeout));
    if (count) continue;
    if (upload_) DUNLIN_TRY(upload_->check());
    if (count.error() != Errc::eof) return fail(count.error());
    verdict_ = meet_eof();
    DUNLIN_TRY(verdict_);
    give_back_if_finished();
  }
  return {};
}

Result<> Call::meet_eof() {
  // Anyone on the path can forge a FIN.
  if (ConnAccess::may_be_truncated(conn())) {
    return fail(std::errc::connection_reset, "the connection ended without TLS's close_notify, inside the body");
  }
  return parser_.parse_eof();
}

void Call::give_back_if_finished() {
  if (!parser_.finished()) return;
  const bool asked_to_close = has_token(request_->headers.get("Connection").value_or(""), "close");
  if (parser_.keep_alive() && !asked_to_close && input_.empty() && !ConnAccess::holds_end_of_input(conn()) &&
      (!upload_ || upload_->completes())) {
    lease_->keep();
  }
  upload_.reset();
  lease_.reset();
}

}  // namespace dunlin::http::detail
