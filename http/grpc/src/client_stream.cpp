// A call that its user writes to and reads from at will.
//
// An HTTP client waits for the reply's head, and calls a function for the request's body. So a goroutine of the call's
// own does the waiting, and the function lends its writer to the user until there is no more to send. That goroutine
// then stays, to reset the stream as soon as the context is cancelled, even if nobody is waiting.
#include <dunlin/core/after_func.hpp>
#include <dunlin/core/mutex.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/grpc/client_stream.hpp>

#include "channel.hpp"
#include "reply_reader.hpp"
#include "spans.hpp"

namespace dunlin::grpc {
namespace detail {

class OpenCall {
 public:
  OpenCall(const Context& ctx, std::shared_ptr<const ChannelState> channel, std::string_view method,
           const Message* only_request, const CallOptions& options)
      : span_(begin_client_span(ctx, method)),
        ctx_(span_->with_cancel()),
        channel_(std::move(channel)),
        may_compress_(options.gzip),
        compresses_(options.gzip) {
    http::ClientRequest request = channel_->request_for(method, options);
    Result<std::string> body = only_request != nullptr ? frame_message(*only_request, options.gzip) : "";
    if (!body) {
      take_reply(dunlin::fail(make_status(Code::internal, body.error().message())));
      return;
    }
    request.body = *std::move(body);
    if (only_request == nullptr) request.stream = std::bind_front(&OpenCall::lend_writer, this);
    running_.go([this, outgoing = std::move(request)]() mutable { run(std::move(outgoing)); });
  }

  OpenCall(const OpenCall&) = delete;
  OpenCall& operator=(const OpenCall&) = delete;
  ~OpenCall() { cancel(); }

  void cancel() const { ctx_.cancel(); }
  void set_gzip(bool compresses) noexcept { compresses_ = compresses && may_compress_; }
  [[nodiscard]] const ReplyInfo& info() const noexcept { return info_; }

  Result<> send(const Message& message) {
    const std::string frame = DUNLIN_TRY(frame_message(message, compresses_));
    std::unique_lock lock(mutex_);
    if (has_closed_) return dunlin::fail(Errc::closed, "the client has finished sending");
    const auto is_decided = [this] { return (out_ != nullptr && !is_writing_) || has_lost_writer_ || status_; };
    if (changed_.wait(ctx_, lock, is_decided) && out_ != nullptr && !status_) {
      is_writing_ = true;
      http::BodyWriter& out = *out_;
      lock.unlock();
      const bool is_written = out.write(ctx_, frame).has_value();
      lock.lock();
      is_writing_ = false;
      changed_.notify_all();
      if (is_written) return {};
    }
    std::ignore = changed_.wait(ctx_, lock, [this] { return has_head_; });
    DUNLIN_TRY(status_ ? *status_ : ctx_.check());
    return dunlin::fail(Errc::closed, "the server has ended the call");
  }

  void close_send() {
    const std::scoped_lock lock(mutex_);
    has_closed_ = true;
    changed_.notify_all();
  }

  Result<> await_headers() {
    return receive(ctx_, [](const ReplyReader& reader) {
      return reader.has_headers() ? Result<>() : reader.status().value_or(Result<>());
    });
  }

  Result<bool> recv(const Context* given, Message& into) {
    if (given == nullptr) return receive(ctx_, [&](ReplyReader& reader) { return reader.read(ctx_, into); });
    const CancelContext either = given->with_cancel();
    const AfterFunc link(ctx_, [&] { either.cancel(); });
    return receive(either, [&](ReplyReader& reader) { return reader.read(either, into); });
  }

  Result<> recv_only(Message& into) {
    return receive(ctx_, [&](ReplyReader& reader) { return reader.read_only(ctx_, into); });
  }

 private:
  void run(http::ClientRequest request) {
    take_reply(channel_->client.send(ctx_, std::move(request)));
    ctx_.wait();
    const std::scoped_lock turn(reading_);
    reader_->end(ctx_.check());
    if (span_->is_recording()) note_status(*span_, reader_->status().value_or(Result<>()), /*is_failure=*/true);
    span_.reset();
  }

  void take_reply(Result<http::StreamingReply> reply) {
    reader_ = std::make_unique<ReplyReader>(ctx_, std::move(reply), channel_->max_message);
    const std::scoped_lock lock(mutex_);
    status_ = reader_->status();
    has_head_ = true;
    changed_.notify_all();
  }

  Result<> lend_writer(const Context& until, http::BodyWriter& out) {
    std::unique_lock lock(mutex_);
    out_ = &out;
    changed_.notify_all();
    Result<> closed = changed_.wait(until, lock, [this] { return has_closed_; });
    out_ = nullptr;
    has_lost_writer_ = true;
    changed_.notify_all();
    changed_.wait(lock, [this] { return !is_writing_; });
    return closed;
  }

  template <class F>
  std::invoke_result_t<F, ReplyReader&> receive(const Context& ctx, F read) {
    std::unique_lock lock(mutex_);
    const Result<> answered = changed_.wait(ctx, lock, [this] { return has_head_; });
    lock.unlock();
    if (!answered) return dunlin::fail((ctx_.done() ? ctx_.check() : answered).error());

    const std::scoped_lock turn(reading_);
    reader_->report_to(info_);
    auto result = read(*reader_);
    if (!result && !reader_->status() && ctx_.done()) result = dunlin::fail(ctx_.check().error());
    if (reader_->status()) {
      lock.lock();
      status_ = reader_->status();
      ctx_.cancel();  // the goroutine has no more to do
    }
    return result;
  }

  std::optional<trace::Span> span_;  // until the call has ended
  const CancelContext ctx_;
  const std::shared_ptr<const ChannelState> channel_;
  const bool may_compress_;
  std::atomic<bool> compresses_;

  Mutex mutex_;  // for this paragraph; it is taken after reading_
  Cond changed_;
  http::BodyWriter* out_ = nullptr;
  bool is_writing_ = false;
  bool has_closed_ = false;
  bool has_lost_writer_ = false;
  bool has_head_ = false;  // or has failed to get one
  std::optional<Result<>> status_;

  ReplyInfo info_;  // the receiving goroutine's
  Mutex reading_;
  std::unique_ptr<ReplyReader> reader_;  // made before has_head_; then reading_
  WaitGroup running_;                    // last, so that it waits first
};

}  // namespace detail

ClientCall::ClientCall(const Context& ctx, const Channel& channel, std::string_view method, const Message* only_request,
                       const CallOptions& options)
    : call_(std::make_unique<detail::OpenCall>(ctx, channel.state_, method, only_request, options)) {}

ClientCall::ClientCall(ClientCall&& other) noexcept = default;
ClientCall& ClientCall::operator=(ClientCall&& other) noexcept = default;
ClientCall::~ClientCall() = default;

Result<> ClientCall::await_headers() {
  return call_->await_headers();
}

const ReplyInfo& ClientCall::info() const noexcept {
  return call_->info();
}

void ClientCall::set_gzip(bool compresses) noexcept {
  call_->set_gzip(compresses);
}

void ClientCall::cancel() const {
  call_->cancel();
}

Result<> ClientCall::send_message(const Message& message) {
  return call_->send(message);
}

void ClientCall::end_sending() {
  call_->close_send();
}

Result<bool> ClientCall::recv_message(const Context* ctx, Message& into) {
  return call_->recv(ctx, into);
}

Result<> ClientCall::recv_only(Message& into) {
  return call_->recv_only(into);
}

}  // namespace dunlin::grpc
