// A Multiplexer's life, and what it sends.
#include "multiplexer.hpp"

namespace load_tester {
namespace {

constexpr std::size_t most_gathered = std::size_t{64} << 10;

}  // namespace

Result<std::shared_ptr<Multiplexer>> Multiplexer::open(const Context& ctx, net::Conn conn, bool gathers) {
  auto self = std::make_shared<Multiplexer>(std::move(conn), gathers);
  std::unique_lock lock(self->mutex_);
  const Result<> waited = self->has_settings_.wait(ctx, lock, [&] { return self->got_settings_ || self->ending_; });
  if (self->got_settings_) return self;
  return fail((self->ending_ ? *self->ending_ : waited.error()).wrap("the server did not answer in HTTP/2"));
}

Multiplexer::Multiplexer(net::Conn conn, bool gathers)
    : conn_(std::move(conn)), gathers_(gathers), output_(NGHTTP2_CLIENT_MAGIC) {
  const std::string settings = bytes_of<2>(NGHTTP2_SETTINGS_ENABLE_PUSH) + bytes_of<4>(0) +
                               bytes_of<2>(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE) + bytes_of<4>(window);
  send({.type = NGHTTP2_SETTINGS, .payload = settings});
  send({.type = NGHTTP2_WINDOW_UPDATE, .payload = bytes_of<4>(window - first_window)});
  goroutines_.go([this] { write_until_end(); });
  goroutines_.go([this] { read_until_end(); });
}

Multiplexer::~Multiplexer() {
  resets_ ? conn_.abort() : conn_.close();  // which ends the reader, and that the writer
  goroutines_.wait();
}

Result<std::optional<Answer>> Multiplexer::exchange(const Context& ctx, const Request& request) {
  Stream stream{.request = request};
  std::unique_lock lock(mutex_);
  const auto may_go_on = [this] { return streams_.size() < account_.most_streams || !takes_requests(); };
  // Those that wait are served in turn: one that has just been answered would otherwise take its own place again.
  if (!waiting_.empty() || !may_go_on()) {
    waiting_.push_back(&stream);
    const TimePoint since = now();
    const Result<> waited = stream.changed.wait(ctx, lock, [&] { return waiting_.front() == &stream && may_go_on(); });
    std::erase(waiting_, &stream);
    wake_next_waiting();
    DUNLIN_TRY(waited);
    stream.answer.held_back = now() - since;
  }
  stream.is_refused = !takes_requests();
  if (!stream.is_refused) {
    begin(stream);
    const std::uint64_t reads_before = reads_;
    const Result<> waited = stream.changed.wait(ctx, lock, [&] { return stream.is_closed; });
    if (!stream.is_closed) {
      stream.failure = waited.error();
      if (reads_ == reads_before) stop_taking_requests();  // it may be dead
      cancel(stream, NGHTTP2_CANCEL);
    }
  }
  if (stream.is_whole) return stream.answer;
  if (!stream.is_refused) return fail(*stream.failure);
  return std::nullopt;
}

Multiplexer::Account Multiplexer::account() {
  const std::scoped_lock lock(mutex_);
  return account_;
}

void Multiplexer::begin(Stream& stream) {
  stream.id = std::exchange(next_id_, next_id_ + 2);
  stream.unsent = stream.request.http2_body;
  stream.send_window = window_of_new_streams_;
  streams_.emplace(stream.id, &stream);
  if (!stream.unsent.empty()) uploads_.push_back(&stream);
  if (next_id_ > low_31_bits) stop_taking_requests();

  Frame frame{.type = NGHTTP2_HEADERS, .stream = stream.id};
  if (stream.unsent.empty()) frame.flags = NGHTTP2_FLAG_END_STREAM;
  for (std::string_view block = hpack_.encode(stream.request.http2_fields); !block.empty();) {
    frame.payload = block.substr(0, most_payload);
    block.remove_prefix(frame.payload.size());
    if (block.empty()) frame.flags |= NGHTTP2_FLAG_END_HEADERS;
    send(std::exchange(frame, {.type = NGHTTP2_CONTINUATION, .stream = stream.id}));
  }
}

/// The oldest go first, as far as the windows allow.
void Multiplexer::gather_uploads() {
  for (std::size_t i = 0; i < uploads_.size() && output_.size() < most_gathered && send_window_ > 0;) {
    Stream& stream = *uploads_[i];
    const std::int64_t room = std::min({send_window_, stream.send_window, std::int64_t{most_payload}});
    if (room <= 0) {
      ++i;
      continue;
    }
    Frame frame{
        .type = NGHTTP2_DATA, .stream = stream.id, .payload = stream.unsent.substr(0, static_cast<std::size_t>(room))};
    stream.unsent.remove_prefix(frame.payload.size());
    send_window_ -= std::ssize(frame.payload);
    stream.send_window -= std::ssize(frame.payload);
    if (stream.unsent.empty()) frame.flags = NGHTTP2_FLAG_END_STREAM;
    send(frame);
    if (!stream.unsent.empty()) continue;
    std::erase(uploads_, &stream);
    if (stream.is_whole) close(stream);
  }
}

void Multiplexer::send(const Frame& frame) {
  frame.append_to(output_);
  wake_writer();
}

void Multiplexer::close(Stream& stream) {
  wake_next_waiting();
  streams_.erase(stream.id);
  if (!stream.unsent.empty()) std::erase(uploads_, &stream);
  stream.is_closed = true;
  stream.changed.notify_one();
}

void Multiplexer::cancel(Stream& stream, std::uint32_t code) {
  send({.type = NGHTTP2_RST_STREAM, .stream = stream.id, .payload = bytes_of<4>(code)});
  close(stream);
}

void Multiplexer::read_until_end() {
  std::array<char, 2 * (frame_head_size + most_payload)> room;  // not initialized: only the pages in use cost memory
  for (std::size_t kept = 0;;) {
    const Result<std::size_t> count = conn_.read(Context(), std::span(room).subspan(kept));
    const std::scoped_lock lock(mutex_);
    if (!count) return end(count.error());
    ++reads_;
    std::string_view bytes(room.data(), kept + *count);
    if (const Result<> taken = take_frames(bytes); !taken) return end(taken.error());
    kept = bytes.size();
    std::memmove(room.data(), bytes.data(), kept);
  }
}

void Multiplexer::write_until_end() {
  std::string leaving;
  std::unique_lock lock(mutex_);
  while (!ending_) {
    gather_uploads();
    if (!output_.empty()) {
      leaving.swap(output_);
      lock.unlock();
      const Result<> written = conn_.write(Context(), leaving);
      leaving.clear();
      lock.lock();
      if (!written) return stop_taking_requests();  // the reader has the last responses, and then the cause
      continue;
    }
    writer_waits_ = true;
    has_output_.wait(lock);
    if (!gathers_) continue;
    // The responses of one read wake their callers together, and the next requests of all can leave in one send.
    lock.unlock();
    yield();
    lock.lock();
  }
}

void Multiplexer::wake_writer() noexcept {
  if (std::exchange(writer_waits_, false)) has_output_.notify_one();
}

void Multiplexer::wake_next_waiting() noexcept {
  if (!waiting_.empty()) waiting_.front()->changed.notify_one();
}

void Multiplexer::stop_taking_requests() noexcept {
  if (!takes_requests()) return;
  account_.stopped_while_idle = streams_.empty();
  takes_requests_.store(false, std::memory_order_release);
  wake_next_waiting();
}

void Multiplexer::end(const Error& cause) {
  ending_ = complaint_ != nullptr ? cause.wrap(fmt::format("the server sent GOAWAY with {}", complaint_)) : cause;
  if (streams_.empty() && cause == std::errc::bad_message) account_.unreported = cause;
  stop_taking_requests();
  while (!streams_.empty()) {
    Stream& stream = *streams_.begin()->second;
    stream.failure = ending_;
    close(stream);
  }
  has_settings_.notify_all();
  wake_writer();
}

}  // namespace load_tester
