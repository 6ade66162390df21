// What a Multiplexer makes of the server's frames.
#include <charconv>

#include "multiplexer.hpp"

namespace load_tester {
namespace {

constexpr std::size_t longest_block = std::size_t{256} << 10;
/// Answers pile up for a server that pings and does not read.
constexpr std::size_t most_unsent = std::size_t{64} << 20;

constexpr std::size_t word_size = 4;
constexpr std::size_t priority_size = 5;
constexpr std::size_t setting_size = 6;

std::unexpected<Error> broken(std::string_view how) {
  return fail(std::errc::bad_message, fmt::format("the server broke the rules of HTTP/2: {}", how));
}

/// Of DATA or HEADERS.
Result<std::string_view> content_of(const Frame& frame) {
  const std::size_t length_size = frame.has(NGHTTP2_FLAG_PADDED) ? 1 : 0;
  const std::size_t padding = length_size != 0 && !frame.payload.empty() ? number_in<1>(frame.payload) : 0;
  const bool has_priority = frame.type == NGHTTP2_HEADERS && frame.has(NGHTTP2_FLAG_PRIORITY);
  const std::size_t start = length_size + (has_priority ? priority_size : 0);
  if (frame.stream == 0 || start + padding > frame.payload.size()) return broken("DATA or HEADERS is malformed");
  return frame.payload.substr(start, frame.payload.size() - start - padding);
}

std::optional<std::uint64_t> parse_count(std::string_view digits) noexcept {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  return error == std::errc() && end == digits.end() ? std::optional(count) : std::nullopt;
}

}  // namespace

/// Leaves in `bytes` the start of one that is not whole.
Result<> Multiplexer::take_frames(std::string_view& bytes) {
  while (bytes.size() >= frame_head_size) {
    if (!got_settings_ && bytes[3] != NGHTTP2_SETTINGS) return broken("its first bytes are not SETTINGS");
    const std::size_t size = Frame::payload_size(bytes);
    if (size > most_payload) return broken("a frame is too long");
    if (bytes.size() < frame_head_size + size) break;
    DUNLIN_TRY(take(Frame::read(bytes)));
    bytes.remove_prefix(frame_head_size + size);
  }
  return output_.size() <= most_unsent ? Result<>() : broken("it does not read");
}

Result<> Multiplexer::take(const Frame& frame) {
  if ((frame.type == NGHTTP2_CONTINUATION) != unfinished_.has_value() ||
      (unfinished_ && unfinished_->stream != frame.stream)) {
    return broken("a block of fields is interrupted");
  }
  const std::string_view payload = frame.payload;
  switch (frame.type) {
    case NGHTTP2_DATA: return take_data(frame);
    case NGHTTP2_HEADERS:
    case NGHTTP2_CONTINUATION: return take_fields(frame);
    case NGHTTP2_SETTINGS: return take_settings(frame);
    case NGHTTP2_PUSH_PROMISE: return broken("it pushed, and was told not to");
    case NGHTTP2_PING:
      if (payload.size() != 2 * word_size) return broken("PING is malformed");
      if (!frame.has(NGHTTP2_FLAG_ACK)) send({.type = NGHTTP2_PING, .flags = NGHTTP2_FLAG_ACK, .payload = payload});
      return {};
    case NGHTTP2_RST_STREAM:
      if (payload.size() != word_size) return broken("RST_STREAM is malformed");
      if (Stream* stream = find(frame.stream)) take_reset(*stream, number_in<word_size>(payload));
      return {};
    case NGHTTP2_GOAWAY:
      if (payload.size() < 2 * word_size) return broken("GOAWAY is malformed");
      take_goodbye(number_in<word_size>(payload) & low_31_bits, number_in<word_size>(payload.substr(word_size)));
      return {};
    case NGHTTP2_WINDOW_UPDATE:
      if (payload.size() != word_size) return broken("WINDOW_UPDATE is malformed");
      take_credit(frame.stream, number_in<word_size>(payload) & low_31_bits);
      return {};
    default: return {};
  }
}

Result<> Multiplexer::take_data(const Frame& frame) {
  const std::string_view content = DUNLIN_TRY(content_of(frame));
  acknowledge(0, unacknowledged_, frame.payload.size());
  Stream* stream = find(frame.stream);
  if (stream == nullptr) return {};
  if (stream->answer.status == 0 || stream->is_whole) {
    reject(*stream, "DATA is outside a response");
    return {};
  }
  stream->answer.read(stream->request, content);
  frame.has(NGHTTP2_FLAG_END_STREAM) ? finish(*stream)
                                     : acknowledge(stream->id, stream->unacknowledged, frame.payload.size());
  return {};
}

Result<> Multiplexer::take_fields(const Frame& frame) {
  const std::string_view piece = unfinished_ ? frame.payload : DUNLIN_TRY(content_of(frame));
  if (!unfinished_ && frame.has(NGHTTP2_FLAG_END_HEADERS))
    return take_block(piece, frame.stream, frame.has(NGHTTP2_FLAG_END_STREAM));
  if (!unfinished_) unfinished_ = Frame{.type = frame.type, .flags = frame.flags, .stream = frame.stream};
  block_ += piece;
  if (block_.size() > longest_block) return broken("a head is longer than 256 KiB");
  if (!frame.has(NGHTTP2_FLAG_END_HEADERS)) return {};
  const bool ends_stream = std::exchange(unfinished_, std::nullopt)->has(NGHTTP2_FLAG_END_STREAM);
  return take_block(std::exchange(block_, {}), frame.stream, ends_stream);
}

/// Every block is decoded, since later ones depend on it.
Result<> Multiplexer::take_block(std::string_view block, std::uint32_t id, bool ends_stream) {
  Stream* stream = find(id);
  if (stream != nullptr) __builtin_prefetch(&stream->answer);  // it is on a stack that has left the cache
  std::uint64_t status = 0;
  std::optional<std::uint64_t> length;
  bool is_valid = true;
  const bool is_decoded = hpack_.decode(block, [&](std::string_view name, std::string_view value) {
    if (name == ":status") {
      is_valid &= std::exchange(status, parse_count(value).value_or(0)) == 0 && status >= 100 && value.size() == 3;
    } else if (name == "content-length") {
      length = parse_count(value);
      is_valid &= length.has_value();
    } else {
      is_valid &= !name.starts_with(':') &&
                  nghttp2_check_header_name(reinterpret_cast<const std::uint8_t*>(name.data()), name.size()) != 0;
    }
  });
  if (!is_decoded) return broken("its fields cannot be decoded");
  if (stream == nullptr) return {};

  const bool are_trailers = stream->answer.status != 0;
  const bool is_interim = status >= 100 && status < 200;
  const bool is_in_place =
      are_trailers ? status == 0 && ends_stream && !stream->is_whole : status != 0 && !(is_interim && ends_stream);
  if (!is_valid || !is_in_place) {
    reject(*stream, "a head or its trailers are malformed");
    return {};
  }
  if (!are_trailers && !is_interim) {
    stream->answer.status = static_cast<int>(status);
    const bool has_no_body = status == 204 || status == 304 || stream->request.method == "HEAD";
    stream->declared_length = has_no_body ? 0 : length;
  }
  if (ends_stream) finish(*stream);
  return {};
}

Result<> Multiplexer::take_settings(const Frame& frame) {
  if (frame.payload.size() % setting_size != 0) return broken("SETTINGS is malformed");
  if (frame.has(NGHTTP2_FLAG_ACK)) return {};
  for (std::string_view rest = frame.payload; !rest.empty(); rest.remove_prefix(setting_size)) {
    const std::uint32_t name = number_in<2>(rest);
    const std::uint32_t value = number_in<word_size>(rest.substr(2));
    if (name == NGHTTP2_SETTINGS_HEADER_TABLE_SIZE) hpack_.limit_table(value);
    if (name == NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS) account_.most_streams = value;
    if (name != NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE) continue;
    for (Stream* stream : uploads_) stream->send_window += value - window_of_new_streams_;
    window_of_new_streams_ = value;
  }
  send({.type = NGHTTP2_SETTINGS, .flags = NGHTTP2_FLAG_ACK});
  got_settings_ = true;
  has_settings_.notify_all();
  wake_next_waiting();
  return {};
}

/// After a whole response, it only says that the rest of the upload is not wanted.
void Multiplexer::take_reset(Stream& stream, std::uint32_t code) {
  stream.is_refused = code == NGHTTP2_REFUSED_STREAM;
  stream.failure = Error(std::errc::connection_reset,
                         fmt::format("the server reset the stream with {}", nghttp2_http2_strerror(code)));
  close(stream);
}

void Multiplexer::take_goodbye(std::uint32_t last_id, std::uint32_t code) {
  account_.has_been_used |= last_id != 0 && next_id_ > 1;
  if (code != NGHTTP2_NO_ERROR) complaint_ = nghttp2_http2_strerror(code);
  stop_taking_requests();
  std::vector<Stream*> refused;
  for (const auto& [id, stream] : streams_) {
    if (id > last_id) refused.push_back(stream);
  }
  for (Stream* stream : refused) take_reset(*stream, NGHTTP2_REFUSED_STREAM);
  if (complaint_ != nullptr && streams_.empty()) {
    account_.unreported = Error(std::errc::bad_message, fmt::format("the server sent GOAWAY with {}", complaint_));
  }
}

void Multiplexer::take_credit(std::uint32_t id, std::uint32_t credit) {
  if (id == 0) send_window_ += credit;
  if (Stream* stream = find(id)) stream->send_window += credit;
  if (!uploads_.empty()) wake_writer();
}

void Multiplexer::acknowledge(std::uint32_t id, std::uint32_t& count, std::size_t more) {
  count += static_cast<std::uint32_t>(more);
  if (count >= window / 2)
    send({.type = NGHTTP2_WINDOW_UPDATE, .stream = id, .payload = bytes_of<word_size>(std::exchange(count, 0))});
}

void Multiplexer::finish(Stream& stream) {
  if (stream.declared_length.value_or(stream.answer.body_bytes) != stream.answer.body_bytes) {
    return reject(stream, fmt::format("a body of {} bytes should have had {}", stream.answer.body_bytes,
                                      *stream.declared_length));
  }
  account_.has_been_used = true;
  stream.answer.finish(stream.request);
  stream.is_whole = true;
  if (stream.unsent.empty()) close(stream);
}

void Multiplexer::reject(Stream& stream, std::string_view why) {
  stream.is_whole = false;
  stream.failure = broken(why).error();
  cancel(stream, NGHTTP2_PROTOCOL_ERROR);
}

Multiplexer::Stream* Multiplexer::find(std::uint32_t id) const noexcept {
  const auto found = streams_.find(id);
  return found != streams_.end() ? found->second : nullptr;
}

}  // namespace load_tester
