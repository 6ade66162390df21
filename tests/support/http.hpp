// An HTTP/1 client that sends exactly the bytes it is given, and shares no parsing with the server.
// Inside the second run of an HTTP_TEST, it turns those bytes into HTTP/2.
#pragma once

#include <dunlin/http.hpp>

#include "support/http2_translator.hpp"
#include "support/sockets.hpp"

namespace test {

/// Whether this is that second run.
inline bool speaks_http2 = false;

class RawClient {
 public:
  RawClient(const Context& ctx, const net::Address& address) : conn(must(net::dial(ctx, address))), ctx_(ctx) {}

  explicit RawClient(Context ctx, net::Conn accepted) : conn(std::move(accepted)), ctx_(std::move(ctx)) {}

  RawClient& send(std::string_view bytes);

  /// A status line and headers.
  Result<Reply> read_head();
  /// The same, and the body that they announce.
  Result<Reply> try_read();
  Reply read() { return must(try_read()); }
  /// One chunk of a body, which is empty for the last.
  Result<std::string> read_chunk();

  std::string read_exactly(std::size_t size);
  std::string read_line() { return must(reader_.read_line(ctx_)); }

  Reply ask(std::string_view request) { return send(request).read(); }
  Reply get(std::string_view target);

  /// Whether the stream ends cleanly, with no more bytes.
  [[nodiscard]] bool sees_close();

  net::Conn conn;

 private:
  Context ctx_;
  net::Reader reader_{conn};
  std::unique_ptr<Http2Translator> http2_;  // from the first send
};

/// "METHOD target HTTP/1.1", a Host, `headers` (each ended by CRLF), and a counted body if there is one.
std::string request(std::string_view method, std::string_view target, std::string_view headers = "",
                    std::string_view body = "");

/// Serves `handler` until it is destroyed.
class HttpServer : public Serving {
 public:
  using Handler = std::move_only_function<Result<http::Response>(http::Request&)>;

  HttpServer(const Context& ctx, Handler handler, const http::ServeOptions& options = {},
             std::string_view address = "127.0.0.1:0");

  [[nodiscard]] RawClient connect() const { return {ctx_, address()}; }
  /// On a connection of its own.
  [[nodiscard]] Reply ask(std::string_view bytes) const { return connect().ask(bytes); }
  [[nodiscard]] Reply get(std::string_view target) const { return connect().get(target); }

 private:
  Context ctx_;
};

/// Answers "METHOD path body".
Result<http::Response> describe_request(http::Request& req);

}  // namespace test

/// A GO_TEST that runs twice: with its RawClients speaking HTTP/1.1, and HTTP/2.
#define HTTP_TEST(suite, name)                                        \
  void suite##_##name(const ::dunlin::Context& ctx);                  \
  TEST(suite##Http2, name) {                                          \
    ::test::speaks_http2 = true;                                      \
    const ::dunlin::Defer undo([] { ::test::speaks_http2 = false; }); \
    ::test::run_in_goroutine(suite##_##name);                         \
  }                                                                   \
  TEST(suite, name) {                                                 \
    ::test::run_in_goroutine(suite##_##name);                         \
  }                                                                   \
  void suite##_##name([[maybe_unused]] const ::dunlin::Context& ctx)
