// A session's life, its handlers, and its output. What nghttp2 reports is in callbacks.cpp.
#include "server/h2/session.hpp"

#include <dunlin/core/go.hpp>
#include <dunlin/detail/recover.hpp>

#include "net/internal/conn_access.hpp"
#include "server/h2/exchange.hpp"

namespace dunlin::http::detail::h2 {
namespace {

/// Only the streams' windows follow the handlers: if this one did, one that does not read would starve the others.
constexpr std::int32_t connection_window = 16 << 20;

constexpr Duration longest_wait_for_writer = 1s;

}  // namespace

Session::Session(Server& server, Context ctx, net::Conn conn)
    : Wire(Role::server, &configure, std::move(ctx), std::move(conn), server.options.write_timeout),
      server_(server),
      guard_(server.options.max_streams),
      head_(server.options.max_header) {}

void Session::open(SocketRoutine& reader) {
  attach(ConnAccess::socket(conn_));
  const std::scoped_lock lock(mutex_);
  reader_ = &reader;
  const std::array<nghttp2_settings_entry, 3> settings = {{
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, as_setting(options().max_streams)},
      {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, as_setting(options().max_header)},
      {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
  }};
  broken_ = nghttp2_submit_settings(engine(), NGHTTP2_FLAG_NONE, settings.data(), settings.size()) != 0;
  nghttp2_session_set_local_window_size(engine(), NGHTTP2_FLAG_NONE, 0, connection_window);
}

Session::Status Session::feed(std::string_view bytes, TimePoint ready_at) {
  const std::scoped_lock lock(mutex_);
  input_ready_at_ = ready_at;
  std::uint32_t fault = guard_.admit(bytes);
  const ssize_t outcome =
      fault == NGHTTP2_NO_ERROR
          ? nghttp2_session_mem_recv(engine(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size())
          : 0;
  if (outcome < 0) fault = outcome == NGHTTP2_ERR_BAD_CLIENT_MAGIC ? NGHTTP2_PROTOCOL_ERROR : NGHTTP2_ENHANCE_YOUR_CALM;
  if (fault != NGHTTP2_NO_ERROR) {
    nghttp2_session_terminate_session(engine(), fault);
    broken_ = true;
    return current_status();
  }
  if (const std::uint32_t misused = guard_.take_misused_stream()) {
    nghttp2_submit_rst_stream(engine(), NGHTTP2_FLAG_NONE, static_cast<std::int32_t>(misused), NGHTTP2_STREAM_CLOSED);
  }
  // Only now, so that a request which was reset in the same bytes costs no goroutine.
  start_handlers();
  if (nghttp2_session_want_write(engine()) != 0) push();
  return current_status();
}

Session::Status Session::status() {
  const std::scoped_lock lock(mutex_);
  return current_status();
}

Session::Status Session::current_status() const noexcept {
  return {.over = is_over(),
          .busy = running_ != 0 || writer_owed_,
          .has_streams = open_streams_ != 0,
          .greeted = greeted_,
          .partial_head = partial_head_,
          .progress = retired_ + content_sent_};
}

bool Session::is_over() const noexcept {
  return broken_ || (!writer_owed_ && wants_nothing());
}

bool Session::wants_nothing() const noexcept {
  return nghttp2_session_want_read(engine()) == 0 && nghttp2_session_want_write(engine()) == 0;
}

// A stream that was reset is gone as far as nghttp2 and the client can tell, but its handler may not be. Those that the
// client opens in its place wait here, and are not refused: a browser that leaves a page does just that.
void Session::start_handlers() {
  while (running_ < options().max_streams && !queued_.empty()) {
    Stream& stream = *queued_.pop_front();
    others_.push_back(stream);
    stream.handler = Stream::Handler::running;
    ++running_;
    unstarted_.fetch_add(1, std::memory_order_relaxed);
    const auto serve = [this, &stream] {
      unstarted_.fetch_sub(1, std::memory_order_relaxed);
      const Defer done([&] { retire(stream); });
      serve_stream(*this, stream);
    };
    handlers_.go(serve, server_.site());
  }
}

void Session::retire(Stream& stream) {
  const std::scoped_lock lock(mutex_);
  stream.handler = Stream::Handler::none;
  if (stream.is_closed()) {
    others_.remove(stream);
    delete &stream;
  }
  --running_;
  ++retired_;
  start_handlers();
  nudge_if_settled();
}

void Session::close(Stream& stream) {
  --open_streams_;
  stream.close();
  if (stream.handler == Stream::Handler::running) return;
  (stream.handler == Stream::Handler::queued ? queued_ : others_).remove(stream);
  delete &stream;
}

void Session::nudge_if_settled() {
  if (reader_ != nullptr && !writer_owed_ && (running_ == 0 || is_over())) reader_->nudge();
}

// The first GOAWAY names no last stream. The answer to the ping shows that the client has seen it (RFC 9113, 6.8).
void Session::announce_end() {
  const std::scoped_lock lock(mutex_);
  if (farewell_ != Farewell::none) return;
  farewell_ = Farewell::announced;
  nghttp2_submit_shutdown_notice(engine());
  push();
}

void Session::refuse_more() {
  const std::scoped_lock lock(mutex_);
  send_last_id();
  push();
}

void Session::send_last_id() {
  if (std::exchange(farewell_, Farewell::final) == Farewell::final) return;
  nghttp2_submit_goaway(engine(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(engine()),
                        NGHTTP2_NO_ERROR, nullptr, 0);
}

Buffer Session::stop() {
  std::unique_lock lock(mutex_);
  const bool has_said_all = !broken_ && wants_nothing();
  reader_ = nullptr;
  for (List<Stream>* streams : {&queued_, &others_}) {
    for (Stream *stream = streams->front(), *next = nullptr; stream != nullptr; stream = next) {
      next = streams->after(*stream);
      if (stream->is_closed()) continue;
      nghttp2_session_set_stream_user_data(engine(), stream->id, nullptr);
      close(*stream);
    }
  }
  // From here nghttp2 sends nothing but the GOAWAY, and so does not ask the streams that have gone for their bodies.
  nghttp2_session_terminate_session(engine(), NGHTTP2_NO_ERROR);
  // A writer that has the end of the last response is left to its own timeout.
  const Context patience = has_said_all ? Context() : Context().with_timeout(longest_wait_for_writer);
  if (!writer_done_.wait(patience, lock, [this] { return !writer_owed_; })) {
    conn_.abort();
    return {};
  }
  if (!has_said_all) gather();
  return std::move(output_);
}

void Session::after_writing(const Result<>& outcome) {
  if (!outcome && outcome.error() != Errc::closed) count_connection_error();
  if (reader_ == nullptr) writer_done_.notify_all();
  nudge_if_settled();
}

}  // namespace dunlin::http::detail::h2
