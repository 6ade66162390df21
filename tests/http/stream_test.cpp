#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

template <class Write>
HttpServer streaming(const Context& ctx, Write write, http::Headers headers = {}) {
  return {ctx, [write, headers = std::move(headers)](http::Request&) {
            return http::Response{.headers = headers, .stream = write};
          }};
}

Result<> write_two_pieces(const Context& ctx, http::BodyWriter& out) {
  DUNLIN_TRY(out.write(ctx, "one"));
  DUNLIN_TRY(out.write(ctx, ""));  // must not end the body
  return out.write(ctx, "two");
}

HTTP_TEST(Stream, EachPieceLeavesWhenItIsWritten) {
  const CancelContext seen = ctx.with_cancel();
  const HttpServer server = streaming(ctx, [&](const Context& stream_ctx, http::BodyWriter& out) -> Result<> {
    DUNLIN_TRY(out.write(stream_ctx, "early"));
    seen.wait();
    return out.write(stream_ctx, counted_bytes(100'000));
  });
  RawClient client = server.connect();
  EXPECT_EQ(must(client.send(request("GET", "/")).read_head()).header("transfer-encoding"),
            speaks_http2 ? "" : "chunked");
  EXPECT_EQ(client.read_chunk(), "early");
  seen.cancel();
  std::string rest;
  while (rest.size() < 100'000) rest += must(client.read_chunk());
  EXPECT_TRUE(rest == counted_bytes(100'000));
  EXPECT_EQ(client.read_chunk(), "");
  EXPECT_EQ(client.get("/").status, 200);
}

GO_TEST(Stream, IsFramedAsTheClientAndTheHandlerAllow) {
  const HttpServer server = streaming(ctx, write_two_pieces);
  const Reply old = server.ask("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_EQ(old.header("connection"), "close");
  EXPECT_EQ(old.body, "onetwo");

  RawClient client = server.connect();
  EXPECT_EQ(must(client.send(request("HEAD", "/")).read_head()).status, 200);
  EXPECT_EQ(client.get("/").body, "onetwo");

  const Reply counted = streaming(ctx, write_two_pieces, {{"Content-Length", "6"}}).get("/");
  EXPECT_FALSE(counted.headers.contains("transfer-encoding"));
  EXPECT_EQ(counted.body, "onetwo");
}

HTTP_TEST(Stream, OneThatFailsNeverLooksComplete) {
  const auto is_aborted = [](const HttpServer& server) {
    return !server.connect().send(request("GET", "/")).try_read() &&
           !server.connect().send("GET / HTTP/1.0\r\n\r\n").try_read();
  };
  const std::string log = stderr_of([&] {
    EXPECT_TRUE(
        is_aborted(streaming(ctx, [](const Context&, http::BodyWriter&) { return fail(Errc::full, "gave up"); })));
    EXPECT_TRUE(is_aborted(streaming(ctx, [](const Context&, http::BodyWriter&) -> Result<> { throw 1; })));
    EXPECT_TRUE(is_aborted(streaming(ctx, write_two_pieces, {{"Content-Length", "7"}})));
    EXPECT_TRUE(is_aborted(streaming(ctx, write_two_pieces, {{"Content-Length", "5"}})));
  });
  EXPECT_THAT(log, AllOf(HasSubstr("gave up"), HasSubstr("panic in"), HasSubstr("short of"), HasSubstr("longer than")));
}

HTTP_TEST(Stream, CanEchoTheRequestAsItComes) {
  const HttpServer server(ctx, [](http::Request& req) {
    return http::stream([&req](const Context& stream_ctx, http::BodyWriter& out) -> Result<> {
      for (std::array<char, 100> buffer{};;) {
        const Result<std::size_t> count = req.body_reader().read(stream_ctx, buffer);
        if (error_of(count) == Errc::eof) return {};
        const std::size_t size = DUNLIN_TRY(count);
        DUNLIN_TRY(out.write(stream_ctx, {buffer.data(), size}));
      }
    });
  });
  RawClient client = server.connect();
  must(client.send(request("POST", "/", "Transfer-Encoding: chunked\r\n")).read_head());
  EXPECT_EQ(client.send("4\r\nping\r\n").read_chunk(), "ping");
  EXPECT_EQ(client.send("4\r\npong\r\n").read_chunk(), "pong");
  EXPECT_EQ(client.send("0\r\n\r\n").read_chunk(), "");
}

}  // namespace
}  // namespace test
