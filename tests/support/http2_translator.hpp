#pragma once

#include "support/http2.hpp"

namespace test {

/// Takes requests as HTTP/1.1 writes them, in any pieces, and sends each on a stream of its own.
class Http2Translator {
 public:
  Http2Translator(const Context& ctx, net::Conn& conn) : client(ctx, conn) {}

  void send(std::string_view bytes);

  /// The stream of the response that is being read. Reading a head moves on, unless the last was an interim one.
  [[nodiscard]] int current() const noexcept { return reading_; }
  Result<Reply> read_head();

  Http2Client client;

 private:
  bool send_head();
  bool send_body();

  std::string text_;
  int sending_ = 0;
  bool is_chunked_ = false;
  std::size_t remainder_ = 0;
  int reading_ = -1;
  bool was_interim_ = false;
};

}  // namespace test
