#include "support/http2.hpp"

#include "message/syntax.hpp"

namespace test {
namespace {

constexpr std::size_t largest_h2_frame = 16'384;

/// RFC 7541, sections 5.1 and 5.2, without Huffman coding.
std::string hpack_string(std::string_view text) {
  constexpr std::size_t prefix = 127;
  if (text.size() < prefix) return big_endian(text.size(), 1).append(text);
  std::string bytes = big_endian(prefix, 1);
  std::size_t rest = text.size() - prefix;
  for (; rest >= 128; rest /= 128) bytes += static_cast<char>(rest % 128 + 128);
  return (bytes + static_cast<char>(rest)).append(text);
}

std::uint32_t word_at(std::string_view payload, std::size_t offset) {
  return static_cast<std::uint32_t>(from_big_endian(payload.substr(offset, 4)));
}

}  // namespace

Fields fields_of(std::string_view method, std::string_view path, const Fields& more) {
  Fields fields = {
      {":method", std::string(method)}, {":scheme", "http"}, {":authority", "test"}, {":path", std::string(path)}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

std::string h2_frame(std::uint8_t type, std::uint8_t flags, int stream, std::string_view payload) {
  return (big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) + big_endian(stream, 4))
      .append(payload);
}

std::string h2_headers(int stream, const Fields& fields, bool ends) {
  std::string block;
  for (const auto& [name, value] : fields) block += '\0' + hpack_string(name) + hpack_string(value);
  std::string frames;
  for (std::size_t offset = 0; offset < block.size(); offset += largest_h2_frame) {
    const int flags = (offset == 0 && ends ? NGHTTP2_FLAG_END_STREAM : 0) |
                      (offset + largest_h2_frame >= block.size() ? NGHTTP2_FLAG_END_HEADERS : 0);
    frames += h2_frame(offset == 0 ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION, static_cast<std::uint8_t>(flags), stream,
                       block.substr(offset, largest_h2_frame));
  }
  return frames;
}

std::string h2_reset(int stream) {
  return h2_frame(NGHTTP2_RST_STREAM, 0, stream, big_endian(NGHTTP2_CANCEL, 4));
}

Http2Client::Http2Client(Context ctx, net::Conn& conn) : ctx_(std::move(ctx)), conn_(conn) {
  nghttp2_hd_inflater* decoder = nullptr;
  nghttp2_hd_inflate_new(&decoder);
  decoder_ = {decoder, nghttp2_hd_inflate_del};
  send(NGHTTP2_CLIENT_MAGIC + h2_frame(NGHTTP2_SETTINGS, 0, 0));
}

int Http2Client::open(const Fields& fields, bool ends) {
  const int stream = next_id();
  send(h2_headers(stream, fields, ends));
  return stream;
}

void Http2Client::send_content(int stream, std::string_view bytes, bool ends) {
  Inbound& state = streams[stream];
  do {
    while (!bytes.empty() && !state.reset && std::min(state.window, window_) == 0) must(pump());
    if (state.reset) return;
    const auto room = static_cast<std::size_t>(std::min(state.window, window_));
    const std::string_view piece = bytes.substr(0, std::min(room, largest_h2_frame));
    bytes.remove_prefix(piece.size());
    state.window -= std::ssize(piece);
    window_ -= std::ssize(piece);
    send(h2_frame(NGHTTP2_DATA, ends && bytes.empty() ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE, stream, piece));
  } while (!bytes.empty());
}

/// The server may have gone meanwhile, which the next read will show.
void Http2Client::reply(std::string_view frames) {
  std::ignore = conn_.write(ctx_, frames);
}

Result<> Http2Client::pump() {
  std::string header(9, '\0');
  DUNLIN_TRY(reader_.read_exact(ctx_, header));
  std::string payload(from_big_endian(header.substr(0, 3)), '\0');
  DUNLIN_TRY(reader_.read_exact(ctx_, payload));
  const auto id = static_cast<int>(word_at(header, 5));
  const bool is_flagged = (header[4] & 1) != 0;  // END_STREAM, or ACK
  Inbound& stream = streams[id];

  switch (header[3]) {
    case NGHTTP2_DATA:
      stream.ended |= is_flagged;
      stream.received += payload.size();
      if (payload.empty()) break;
      stream.chunks.push_back(payload);
      if (!gives_back_windows) break;
      for (const int each : {0, id}) reply(h2_frame(NGHTTP2_WINDOW_UPDATE, 0, each, big_endian(payload.size(), 4)));
      break;
    case NGHTTP2_HEADERS:
    case NGHTTP2_CONTINUATION:
      stream.ended |= is_flagged;
      block_ += payload;
      if ((header[4] & NGHTTP2_FLAG_END_HEADERS) != 0) stream.heads.push_back(decode(std::exchange(block_, {})));
      break;
    case NGHTTP2_RST_STREAM: stream.reset = stream.reset.value_or(word_at(payload, 0)); break;
    case NGHTTP2_WINDOW_UPDATE: (id == 0 ? window_ : stream.window) += word_at(payload, 0); break;
    case NGHTTP2_GOAWAY: goaways.push_back({static_cast<int>(word_at(payload, 0)), word_at(payload, 4)}); break;
    case NGHTTP2_SETTINGS:
      for (std::size_t at = 0; at < payload.size(); at += 6) {
        settings[static_cast<int>(from_big_endian(payload.substr(at, 2)))] = word_at(payload, at + 2);
      }
      if (!is_flagged) reply(h2_frame(NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0));
      break;
    case NGHTTP2_PING:
      pongs_ += is_flagged ? 1 : 0;
      if (!is_flagged && answers_pings) reply(h2_frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, payload));
      break;
    default: return fail(std::errc::bad_message, "a frame of an unexpected type");
  }
  return {};
}

Reply Http2Client::decode(std::string_view block) {
  Reply head;
  for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv field{};
    const ssize_t used = nghttp2_hd_inflate_hd2(decoder_.get(), &field, &flags,
                                                reinterpret_cast<const std::uint8_t*>(block.data()), block.size(), 1);
    if (used < 0) throw std::runtime_error("the header block cannot be decoded");
    block.remove_prefix(static_cast<std::size_t>(used));
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
    head.headers.emplace(std::string(field.name, field.name + field.namelen),
                         std::string(field.value, field.value + field.valuelen));
  }
  nghttp2_hd_inflate_end_headers(decoder_.get());
  if (head.headers.contains(":status"))
    head.status = std::stoi(head.headers.extract(":status").mapped());  // trailers have none
  return head;
}

// The answer to a ping overtakes other frames, so it takes two.
void Http2Client::settle() {
  for (int round = 0; round < 2; ++round) {
    send(h2_frame(NGHTTP2_PING, 0, 0, "12345678"));
    for (const int before = pongs_; pongs_ == before;) must(pump());
  }
}

Result<> Http2Client::pump_until(int stream, detail::FunctionRef<bool(const Inbound&)> is_ready) {
  while (!is_ready(streams[stream])) {
    if (streams[stream].reset) return fail(std::errc::connection_reset, "the stream was reset");
    DUNLIN_TRY(pump());
  }
  return {};
}

Result<Reply> Http2Client::read_head(int stream) {
  DUNLIN_TRY(pump_until(stream, [](const Inbound& each) { return !each.heads.empty(); }));
  const Defer pop([&] { streams[stream].heads.pop_front(); });
  return streams[stream].heads.front();
}

Result<std::string> Http2Client::read_chunk(int stream) {
  DUNLIN_TRY(pump_until(stream, [](const Inbound& each) { return !each.chunks.empty() || each.ended; }));
  if (streams[stream].chunks.empty()) return "";
  const Defer pop([&] { streams[stream].chunks.pop_front(); });
  return streams[stream].chunks.front();
}

Result<Reply> Http2Client::try_read(int stream) {
  Reply whole = DUNLIN_TRY(read_head(stream));
  while (whole.status >= 200) {
    const std::string chunk = DUNLIN_TRY(read_chunk(stream));
    if (chunk.empty()) break;
    whole.body += chunk;
  }
  return whole;
}

std::uint32_t Http2Client::await_reset(int stream) {
  while (!streams[stream].reset) must(pump());
  return *streams[stream].reset;
}

std::optional<std::uint32_t> Http2Client::await_close() {
  while (pump()) continue;
  must(ctx_.check());
  return goaways.empty() ? std::nullopt : std::optional(goaways.back().code);
}

}  // namespace test
