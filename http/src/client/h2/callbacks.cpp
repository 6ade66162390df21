// What nghttp2 reports to a client. Each of these runs under the session's mutex.
#include "client/h2/session.hpp"
#include "codec/h2/response_fields.hpp"
#include "message/access.hpp"
#include "message/field_lines.hpp"

namespace dunlin::http::detail::h2 {
namespace {

/// More than any server takes, so that it is the server that refuses, with a status.
constexpr std::size_t largest_request_head = std::size_t{1} << 20;

Error reset_error(std::uint32_t code) {
  const std::string message = fmt::format("the server reset the stream with {}", nghttp2_http2_strerror(code));
  return Error(std::errc::connection_reset, message).with_detail(http::StreamReset{code});
}

}  // namespace

struct ClientSession::Callbacks {
  static ClientSession& of(void* wire) noexcept { return static_cast<ClientSession&>(*static_cast<Wire*>(wire)); }

  /// Null once its call has cancelled it.
  static ClientStream* find(void* wire, std::int32_t id) noexcept {
    const auto found = of(wire).streams_.find(id);
    return found != of(wire).streams_.end() ? found->second : nullptr;
  }

  static int on_begin_headers(nghttp2_session* /*engine*/, const nghttp2_frame* /*frame*/, void* wire) noexcept {
    of(wire).status_ = 0;
    of(wire).lines_.reset();
    return 0;
  }

  // A field that nghttp2 finds fault with comes this way too, and is repaired as in HTTP/1.
  static int on_header(nghttp2_session* /*engine*/, const nghttp2_frame* frame, const std::uint8_t* name_bytes,
                       std::size_t name_size, const std::uint8_t* value_bytes, std::size_t value_size,
                       std::uint8_t /*flags*/, void* wire) noexcept {
    ClientSession& self = of(wire);
    ClientStream* stream = find(wire, frame->hd.stream_id);
    if (stream == nullptr) return 0;
    const std::string_view name = as_text(name_bytes, name_size);
    const std::string_view value = as_text(value_bytes, value_size);
    stream->head_size += name.size() + value.size() + 4;
    if (stream->head_size > self.max_header_) {
      stream->failure = response_head_too_long(self.max_header_).error();
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (name == ":status") self.status_ = parse_decimal<int>(value).value_or(0);
    if (!is_token(name)) return 0;
    self.lines_.append(name);
    self.lines_.append(": ");
    const bool was_repaired = append_as_text(self.lines_, value);
    self.lines_.append("\r\n");
    if (!was_repaired || name != "content-length") return 0;
    stream->failure = bad_response("its Content-Length is not one number").error();
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static void end_header_block(ClientSession& self, ClientStream& stream) {
    if (stream.has_head) {
      stream.trailers = std::move(self.lines_);
      return;
    }
    ResponseHead head{self.status_, HeadersAccess::own(std::move(self.lines_))};
    if (head.status < 200) return stream.interim_heads.push_back(std::move(head));
    stream.head = std::move(head);
    stream.has_head = true;
    stream.head_size = 0;
  }

  static int on_content(nghttp2_session* engine, std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* bytes,
                        std::size_t size, void* wire) noexcept {
    if (ClientStream* stream = find(wire, id)) {
      stream->inbox.append(as_text(bytes, size));
      stream->changed.notify_all();
    }
    nghttp2_session_consume_connection(engine, size);
    return 0;
  }

  static int on_frame_received(nghttp2_session* engine, const nghttp2_frame* frame, void* wire) noexcept {
    ClientSession& self = of(wire);
    const std::uint8_t type = frame->hd.type;
    if (type == NGHTTP2_SETTINGS) {
      self.is_greeted_ = true;
      self.stream_limit_ = nghttp2_session_get_remote_settings(engine, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
      self.changed_.notify_all();
    } else if (type == NGHTTP2_GOAWAY) {
      note_goaway(self, "the server closed the connection", frame->goaway.error_code);
    } else if (type == NGHTTP2_HEADERS || type == NGHTTP2_DATA) {
      self.barren_pings_ = 0;
      ClientStream* stream = find(wire, frame->hd.stream_id);
      if (stream == nullptr) return 0;
      if (type == NGHTTP2_HEADERS) end_header_block(self, *stream);
      stream->has_ended = ends_stream(*frame);
      stream->changed.notify_all();
    }
    return 0;
  }

  static void note_goaway(ClientSession& self, std::string_view what, std::uint32_t code) {
    self.is_retired_ = true;
    self.changed_.notify_all();
    if (code == NGHTTP2_NO_ERROR || self.fault_) return;
    self.fault_.emplace(std::errc::connection_reset, fmt::format("{} with {}", what, nghttp2_http2_strerror(code)));
  }

  static int on_invalid_frame(nghttp2_session* /*engine*/, const nghttp2_frame* frame, int error, void* wire) noexcept {
    ClientStream* stream = find(wire, frame->hd.stream_id);
    if (stream != nullptr && !stream->is_over()) stream->failure = bad_response(nghttp2_strerror(error)).error();
    return 0;
  }

  // The streams that a GOAWAY leaves out are closed as refused.
  static int on_stream_close(nghttp2_session* /*engine*/, std::int32_t id, std::uint32_t code, void* wire) noexcept {
    ClientStream* stream = find(wire, id);
    if (stream == nullptr) return 0;
    if (!stream->is_over()) {
      stream->failure = reset_error(code);
      stream->was_refused = code == NGHTTP2_REFUSED_STREAM || code == NGHTTP2_HTTP_1_1_REQUIRED;
    }
    of(wire).forget(*stream);
    return 0;
  }

  static int send_content(nghttp2_session* /*engine*/, nghttp2_frame* frame, const std::uint8_t* header,
                          std::size_t size, nghttp2_data_source* /*source*/, void* wire) noexcept {
    ClientStream* stream = find(wire, frame->hd.stream_id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const int outcome = of(wire).add_content(header, stream->unsent.substr(0, size));
    stream->unsent.remove_prefix(size);
    if (stream->unsent.empty() && !stream->nothing_follows) stream->changed.notify_all();
    return outcome;
  }

  static int on_frame_sent(nghttp2_session* /*engine*/, const nghttp2_frame* frame, void* wire) noexcept {
    ClientStream* stream = find(wire, frame->hd.stream_id);
    if (frame->hd.type == NGHTTP2_HEADERS && stream != nullptr) stream->was_sent = true;
    // nghttp2 resets a stream by itself when its content belies its length.
    if (frame->hd.type == NGHTTP2_RST_STREAM && stream != nullptr && !stream->is_over()) {
      stream->failure = bad_response("it breaks a rule of HTTP/2, or its body does not match its length").error();
    }
    if (frame->hd.type == NGHTTP2_GOAWAY) {
      note_goaway(of(wire), "the server broke a rule of HTTP/2, so the connection was closed",
                  frame->goaway.error_code);
    }
    return 0;
  }

  static int on_frame_not_sent(nghttp2_session* /*engine*/, const nghttp2_frame* frame, int error,
                               void* wire) noexcept {
    ClientStream* stream = find(wire, frame->hd.stream_id);
    if (stream == nullptr || error != NGHTTP2_ERR_FRAME_SIZE_ERROR) return 0;
    stream->failure.emplace(Errc::too_large, "the request's headers are longer than 1 MiB");
    stream->was_sent = true;  // so that it is not tried again
    stream->changed.notify_all();
    return 0;
  }
};

ssize_t ClientSession::offer_content(nghttp2_session* engine, std::int32_t id, std::uint8_t* /*target*/,
                                     std::size_t most, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                                     void* wire) noexcept {
  const ClientStream* stream = Callbacks::find(wire, id);
  if (stream == nullptr || (stream->unsent.empty() && !stream->nothing_follows)) return NGHTTP2_ERR_DEFERRED;
  *flags = NGHTTP2_DATA_FLAG_NO_COPY;
  if (stream->nothing_follows && stream->unsent.size() <= most) {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    FieldList trailers;
    add_fields(trailers, stream->request_trailers);
    if (!trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      if (nghttp2_submit_trailer(engine, id, trailers.data(), trailers.size()) != 0) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
      }
    }
  }
  return static_cast<ssize_t>(std::min(most, stream->unsent.size()));
}

void ClientSession::configure(nghttp2_session_callbacks* callbacks, nghttp2_option* choices) noexcept {
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::on_begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, Callbacks::on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_content);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame_received);
  nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, Callbacks::on_invalid_frame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_stream_close);
  nghttp2_session_callbacks_set_send_data_callback(callbacks, Callbacks::send_content);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, Callbacks::on_frame_sent);
  nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, Callbacks::on_frame_not_sent);
  nghttp2_option_set_max_send_header_block_length(choices, largest_request_head);
}

}  // namespace dunlin::http::detail::h2
