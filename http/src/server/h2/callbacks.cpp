// What nghttp2 reports. Each of these runs under the Session's mutex.
#include <dunlin/detail/recover.hpp>

#include <bit>

#include "server/h2/session.hpp"

namespace dunlin::http::detail::h2 {
namespace {

constexpr std::size_t frame_header_size = 9;

/// With one more frame, the output still fits the largest Buffer that is cached.
constexpr std::size_t full_output = std::size_t{40} << 10;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) noexcept {
  return {reinterpret_cast<const char*>(bytes), size};
}

Stream* find_stream(nghttp2_session* engine, std::int32_t id) noexcept {
  return static_cast<Stream*>(nghttp2_session_get_stream_user_data(engine, id));
}

bool ends_stream(const nghttp2_frame& frame) noexcept {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

bool begins_request(const nghttp2_frame& frame) noexcept {
  return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
}

template <class T, void (*destroy)(T*)>
std::unique_ptr<T, void (*)(T*)> make_owned(int (*create)(T**)) {
  T* made = nullptr;
  if (create(&made) != 0) throw std::bad_alloc();
  return {made, destroy};
}

}  // namespace

struct Session::Callbacks {
  static Session& of(void* session) noexcept { return *static_cast<Session*>(session); }

  static int on_begin_headers(nghttp2_session* engine, const nghttp2_frame* frame, void* session) noexcept {
    Session& self = of(session);
    self.head_.begin();
    self.partial_head_ = frame->hd.stream_id;
    // A GOAWAY that still waits for the socket says that this stream was not served, so the client will repeat it.
    if (!begins_request(*frame) || self.farewell_ == Farewell::final) return 0;
    auto* stream = new Stream(self, frame->hd.stream_id);  // NOLINT(bugprone-unhandled-exception-at-new)
    self.others_.push_back(*stream);
    ++self.open_streams_;
    nghttp2_session_set_stream_user_data(engine, stream->id, stream);
    return 0;
  }

  // Trailers come this way too. They are bounded like a head.
  static int on_header(nghttp2_session* /*engine*/, const nghttp2_frame* /*frame*/, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                       void* session) noexcept {
    return of(session).head_.add(as_text(name, name_size), as_text(value, value_size)) ? 0
                                                                                       : NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  // A field with a forbidden byte must cost its request, and not be dropped from it.
  static int on_invalid_header(nghttp2_session* /*engine*/, const nghttp2_frame* /*frame*/,
                               const std::uint8_t* /*name*/, std::size_t /*name_size*/, const std::uint8_t* /*value*/,
                               std::size_t /*value_size*/, std::uint8_t /*flags*/, void* /*session*/) noexcept {
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static int on_content(nghttp2_session* engine, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                        std::size_t size, void* /*session*/) noexcept {
    if (Stream* stream = find_stream(engine, id)) stream->receive(as_text(bytes, size));
    nghttp2_session_consume_connection(engine, size);
    return 0;
  }

  static int on_frame_received(nghttp2_session* engine, const nghttp2_frame* frame, void* session) noexcept {
    Session& self = of(session);
    self.partial_head_ = 0;
    if (frame->hd.type == NGHTTP2_SETTINGS) self.greeted_ = true;
    if (frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0) on_pong(self, frame->ping);
    if (!begins_request(*frame) && !ends_stream(*frame)) return 0;

    Stream* stream = find_stream(engine, frame->hd.stream_id);
    if (stream == nullptr) return 0;
    const bool has_trailers = frame->hd.type == NGHTTP2_HEADERS && !begins_request(*frame);
    if (ends_stream(*frame)) stream->end_request(has_trailers ? self.head_.finish_trailers() : Buffer());
    if (begins_request(*frame)) {
      stream->head = self.head_.finish();
      stream->ready_at = self.input_ready_at_;
      stream->handler = Stream::Handler::queued;
      self.others_.remove(*stream);
      self.queued_.push_back(*stream);
    }
    return 0;
  }

  /// The answer shows that the client has seen all that was sent before: of `stream`, or with zero of the connection.
  static void ping(nghttp2_session* engine, std::int64_t stream) noexcept {
    nghttp2_submit_ping(engine, NGHTTP2_FLAG_NONE, std::bit_cast<std::array<std::uint8_t, 8>>(stream).data());
  }

  static void on_pong(Session& self, const nghttp2_ping& pong) noexcept {
    const auto id = static_cast<std::int32_t>(std::bit_cast<std::int64_t>(pong.opaque_data));
    if (id == 0 && self.farewell_ == Farewell::announced) self.send_last_id();
    if (const Stream* stream = find_stream(self.engine(), id); stream != nullptr && stream->has_unwanted_request()) {
      nghttp2_submit_rst_stream(self.engine(), NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    }
  }

  static int on_stream_close(nghttp2_session* engine, std::int32_t id, std::uint32_t /*code*/, void* session) noexcept {
    Session& self = of(session);
    if (self.partial_head_ == id) self.partial_head_ = 0;
    if (Stream* stream = find_stream(engine, id)) self.close(*stream);
    return 0;
  }

  static ssize_t send(nghttp2_session* /*engine*/, const std::uint8_t* bytes, std::size_t size, int /*flags*/,
                      void* session) noexcept {
    of(session).output_.append(as_text(bytes, size));
    return static_cast<ssize_t>(size);
  }

  static int send_content(nghttp2_session* /*engine*/, nghttp2_frame* /*frame*/, const std::uint8_t* header,
                          std::size_t size, nghttp2_data_source* source, void* session) noexcept {
    Session& self = of(session);
    self.output_.append(as_text(header, frame_header_size));
    self.output_.append(static_cast<Stream*>(source->ptr)->take(size));
    self.content_sent_ += size;
    self.guard_.note_data_sent(size);
    self.paused_ = self.output_.size() >= full_output;
    return self.paused_ ? NGHTTP2_ERR_PAUSE : 0;
  }

  static int on_frame_sent(nghttp2_session* engine, const nghttp2_frame* frame, void* session) noexcept {
    Session& self = of(session);
    if (frame->hd.type == NGHTTP2_HEADERS) self.guard_.note_response();
    if (frame->hd.type == NGHTTP2_GOAWAY) {
      if (frame->goaway.error_code != NGHTTP2_NO_ERROR) count_connection_error();
      // A ping that was submitted with the GOAWAY would overtake it.
      if (self.farewell_ == Farewell::announced) ping(engine, 0);
    }
    if (Stream* stream = ends_stream(*frame) ? find_stream(engine, frame->hd.stream_id) : nullptr) {
      stream->end_response();
      // A client that is still sending is told to stop (RFC 9113, section 8.1), but a round trip later: curl 7.88
      // throws away a response that comes together with the reset.
      if (stream->has_unwanted_request()) ping(engine, stream->id);
    }
    return 0;
  }

  // nghttp2 leaves open a stream whose head it could not send, as when that is too long.
  static int on_frame_not_sent(nghttp2_session* engine, const nghttp2_frame* frame, int /*error*/,
                               void* /*session*/) noexcept {
    if (frame->hd.type == NGHTTP2_HEADERS && find_stream(engine, frame->hd.stream_id) != nullptr) {
      nghttp2_submit_rst_stream(engine, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
    }
    return 0;
  }
};

Session::Engine Session::make_engine() {
  const auto callbacks =
      make_owned<nghttp2_session_callbacks, nghttp2_session_callbacks_del>(nghttp2_session_callbacks_new);
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks.get(), Callbacks::on_begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(callbacks.get(), Callbacks::on_header);
  nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks.get(), Callbacks::on_invalid_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks.get(), Callbacks::on_content);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks.get(), Callbacks::on_frame_received);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks.get(), Callbacks::on_stream_close);
  nghttp2_session_callbacks_set_send_callback(callbacks.get(), Callbacks::send);
  nghttp2_session_callbacks_set_send_data_callback(callbacks.get(), Callbacks::send_content);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks.get(), Callbacks::on_frame_sent);
  nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks.get(), Callbacks::on_frame_not_sent);

  const auto choices = make_owned<nghttp2_option, nghttp2_option_del>(nghttp2_option_new);
  nghttp2_option_set_no_auto_window_update(choices.get(), 1);
  nghttp2_option_set_no_closed_streams(choices.get(), 1);
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(choices.get(), 1);  // trimmed, as in HTTP/1

  nghttp2_session* made = nullptr;
  if (nghttp2_session_server_new2(&made, callbacks.get(), this, choices.get()) != 0) throw std::bad_alloc();
  return Engine(made);
}

}  // namespace dunlin::http::detail::h2
