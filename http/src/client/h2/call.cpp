#include "client/h2/call.hpp"

#include "codec/h2/response_fields.hpp"
#include "message/syntax.hpp"
#include "net/internal/paced_write.hpp"

namespace dunlin::http::detail::h2 {
namespace {

constexpr std::int32_t widest_window = 4 << 20;

class StreamUploadWriter final : public UploadWriter {
 public:
  StreamUploadWriter(std::optional<std::uint64_t> length, ClientSession& session, ClientStream& stream,
                     Duration timeout) noexcept
      : UploadWriter(length ? BodyFraming::counted : BodyFraming::until_close, length.value_or(0), {}),
        session_(session),
        stream_(stream),
        timeout_(timeout) {}

  Result<> begin(const Context& /*ctx*/) override { return {}; }

  Result<> end(const Context& /*ctx*/) override {
    const std::scoped_lock lock(session_.mutex());
    stream_.request_trailers = take_trailers();
    stream_.nothing_follows = true;
    resume();
    return {};
  }

  void abort() override {
    const std::scoped_lock lock(session_.mutex());
    session_.cancel(stream_, Errc::canceled);
  }

 private:
  Result<> flush(const Context& ctx, std::string_view tail) override {
    std::unique_lock lock(session_.mutex());
    const Defer forget_bytes([this] { stream_.unsent = {}; });
    for (; !tail.empty(); tail.remove_prefix(std::min(tail.size(), bytes_per_write_timeout))) {
      stream_.unsent = tail.substr(0, bytes_per_write_timeout);
      resume();
      DUNLIN_TRY(stream_.changed.wait(ctx.with_timeout(timeout_), lock,
                                      [this] { return stream_.unsent.empty() || !stream_.is_open; }));
      server_stopped_reading = !stream_.unsent.empty();
      if (server_stopped_reading) return fail(std::errc::broken_pipe, "the server has stopped reading the request");
    }
    return {};
  }

  void resume() {
    if (!stream_.is_open) return;
    nghttp2_session_resume_data(session_.engine(), stream_.id);
    session_.push();
  }

  ClientSession& session_;
  ClientStream& stream_;
  const Duration timeout_;
};

}  // namespace

Result<ResponseHead> ClientCall::start(const Context& ctx, const http::Url& url) {
  std::unique_lock lock(seat_->mutex());
  DUNLIN_TRY(send(ctx, url, lock));
  ResponseHead head = DUNLIN_TRY(await_head(ctx, lock));
  const bool has_no_body = stream_.has_ended && stream_.inbox.empty();
  lock.unlock();
  if (has_no_body) {
    leave();
  } else if (request_->method != "HEAD" && head.status != 304) {
    remainder_ = parse_decimal(head.headers.get("Content-Length").value_or("")).value_or(0);
  }
  return head;
}

Result<> ClientCall::send(const Context& ctx, const http::Url& url, std::unique_lock<Mutex>& lock) {
  if (const Result<> room = seat_->await_room(ctx, lock); !room) return not_sent(room.error());
  state_deadline(ctx);
  const OutgoingFraming framing = DUNLIN_TRY(frame_request(*request_, url.target, url.authority));
  FieldList fields = {to_field(":method", request_->method), to_field(":scheme", url.secure ? "https" : "http"),
                      to_field(":authority", framing.host), to_field(":path", url.target)};
  for (const http::Field field : request_->headers) {
    if (equal_in_any_case(field.name, "te") && has_token(field.value, "trailers")) {
      fields.push_back(to_field("te", "trailers"));
    } else if (!speaks_of_connection(field.name) && !equal_in_any_case(field.name, "host") &&
               !equal_in_any_case(field.name, "content-length")) {
      fields.push_back(to_field(field.name, field.value));
    }
  }
  const fmt::format_int length(framing.length.value_or(0));
  if (framing.states_length) fields.push_back(to_field("content-length", {length.data(), length.size()}));

  stream_.nothing_follows = !needs_upload();
  if (stream_.nothing_follows) stream_.unsent = request_->body;
  DUNLIN_TRY(seat_->submit(stream_, {fields.data(), fields.size()}));
  if (!needs_upload()) return {};
  upload_.emplace(
      ctx, std::make_unique<StreamUploadWriter>(framing.length, *seat_.session(), stream_, options_->body_timeout),
      *request_);
  return {};
}

Result<ResponseHead> ClientCall::await_head(const Context& ctx, std::unique_lock<Mutex>& lock) {
  const auto has_news = [this] { return stream_.head || stream_.failure || !stream_.interim_heads.empty(); };
  for (Context limit = ctx.with_timeout(options_->header_timeout);;) {
    const Result<> woken = stream_.changed.wait(limit, lock, has_news);
    if (!has_news()) {
      const Duration patience = DUNLIN_TRY(patience_after(ctx, woken.error()));
      limit = ctx.with_timeout(patience);
    } else if (!stream_.interim_heads.empty()) {
      heard_ = true;
      const std::vector<ResponseHead> heads = std::exchange(stream_.interim_heads, {});
      lock.unlock();
      for (const ResponseHead& each : heads) {
        if (request_->on_interim) request_->on_interim(each.status, each.headers);
      }
      lock.lock();
    } else if (stream_.head) {
      return *std::move(stream_.head);
    } else if (stream_.failure) {
      return explain_failure(*stream_.failure);
    }
  }
}

std::unexpected<Error> ClientCall::explain_failure(const Error& failure) {
  if (upload_) {
    if (const Result<> uploaded = upload_->check(); !uploaded) return fail(uploaded.error());
  }
  if (stream_.has_head || heard_) return fail(failure);
  was_stale_ = stream_.was_lost && was_reused_;
  // A stream has begun to run, and cannot run again.
  const bool can_be_sent_again = (stream_.was_refused || !stream_.was_sent) && !request_->stream;
  return can_be_sent_again ? not_sent(failure) : fail(failure);
}

bool ClientCall::has_arrived() const {
  if (finished()) return true;
  const std::scoped_lock lock(seat_->mutex());
  return stream_.has_ended && stream_.inbox.size() <= short_body;
}

Result<std::string_view> ClientCall::next(const Context& ctx) {
  if (finished()) return {};
  std::unique_lock lock(seat_->mutex());
  const auto has_news = [this] { return !stream_.inbox.empty() || stream_.is_over(); };
  if (!has_news()) {
    widen_window();
    const Result<> woken = stream_.changed.wait(ctx.with_timeout(options_->body_timeout), lock, has_news);
    if (!has_news()) return fail(woken.error());
  }
  if (stream_.inbox.empty() && stream_.failure) return explain_failure(*stream_.failure);

  piece_ = std::move(stream_.inbox);
  remainder_ -= std::min<std::uint64_t>(remainder_, piece_.size());
  taken_in_window_ += piece_.size();
  if (stream_.has_ended) {
    lock.unlock();
    leave();
  } else if (stream_.is_open) {
    nghttp2_session_consume_stream(seat_->engine(), stream_.id, piece_.size());
    seat_->push();
  }
  return piece_.view();
}

/// For a reader that has had to wait, and so is faster than the server or the network.
void ClientCall::widen_window() {
  if (window_ >= widest_window || std::cmp_less(taken_in_window_, window_)) return;
  taken_in_window_ = 0;
  window_ *= 2;
  nghttp2_session_set_local_window_size(seat_->engine(), NGHTTP2_FLAG_NONE, stream_.id, window_);
  seat_->push();
}

void ClientCall::leave() {
  if (!seat_) return;
  {
    const std::scoped_lock lock(seat_->mutex());
    seat_->cancel(stream_, Errc::canceled);
  }
  upload_.reset();
  seat_ = {};
}

}  // namespace dunlin::http::detail::h2
