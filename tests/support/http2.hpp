// An HTTP/2 client that sends exactly the frames it is told to. Of nghttp2 it uses only the HPACK decoder.
#pragma once

#include <nghttp2/nghttp2.h>

#include <deque>

#include "support/sockets.hpp"
#include "support/wire.hpp"

namespace test {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// The pseudo-fields, and then `more`.
Fields fields_of(std::string_view method, std::string_view path, const Fields& more = {});

std::string h2_frame(std::uint8_t type, std::uint8_t flags, int stream, std::string_view payload = {});
/// A HEADERS frame, and as many CONTINUATION frames as it takes.
std::string h2_headers(int stream, const Fields& fields, bool ends);
std::string h2_reset(int stream);

class Http2Client {
 public:
  /// What has come on one stream, and has not been taken.
  struct Inbound {
    std::deque<Reply> heads;
    std::deque<std::string> chunks;
    std::size_t received = 0;
    bool ended = false;
    std::optional<std::uint32_t> reset;
    std::int64_t window = NGHTTP2_INITIAL_WINDOW_SIZE;  // for sending
  };

  struct Goaway {
    int last_stream;
    std::uint32_t code;
  };

  /// Sends the preface.
  Http2Client(Context ctx, net::Conn& conn);

  void send(std::string_view bytes) { must(conn_.write(ctx_, bytes)); }
  [[nodiscard]] int next_id() noexcept { return last_id_ += 2; }
  /// Returns the stream.
  int open(const Fields& fields, bool ends = true);
  int get(std::string_view path) { return open(fields_of("GET", path)); }
  /// Within the server's windows. It stops early if the stream is reset.
  void send_content(int stream, std::string_view bytes, bool ends);

  /// Reads one frame, and acts on it.
  Result<> pump();
  /// Returns when the server has dealt with all that was sent before.
  void settle();

  // These fail if the stream is reset first.

  Result<Reply> read_head(int stream);
  /// The content of one DATA frame, which is empty at the end.
  Result<std::string> read_chunk(int stream);
  Result<Reply> try_read(int stream);
  Reply read(int stream) { return must(try_read(stream)); }

  std::uint32_t await_reset(int stream);
  /// Reads to the end of the connection. Returns the code of the last GOAWAY, if there was one.
  std::optional<std::uint32_t> await_close();

  std::map<int, Inbound> streams;
  std::vector<Goaway> goaways;
  std::map<int, std::uint32_t> settings;
  bool gives_back_windows = true;
  bool answers_pings = true;

 private:
  Result<> pump_until(int stream, detail::FunctionRef<bool(const Inbound&)> is_ready);
  Reply decode(std::string_view block);
  void reply(std::string_view frames);

  Context ctx_;
  net::Conn& conn_;
  net::Reader reader_{conn_};
  std::shared_ptr<nghttp2_hd_inflater> decoder_;
  std::string block_;
  std::int64_t window_ = NGHTTP2_INITIAL_WINDOW_SIZE;
  int last_id_ = -1;
  int pongs_ = 0;
};

}  // namespace test
