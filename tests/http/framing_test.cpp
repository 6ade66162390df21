#include "codec/h1/request_parser.hpp"
#include "support/http.hpp"

namespace test {
namespace {

using namespace std::string_literals;

constexpr http::ServeOptions limits{.max_header = 256, .max_body = 32};

struct Case {
  std::string bytes;
  int status;
  std::string description = {};  // of a request that is accepted
};

std::string chunked(std::string_view body, std::string_view coding = "chunked") {
  return request("POST", "/", fmt::format("Transfer-Encoding: {}\r\n", coding)) + std::string(body);
}

std::vector<Case> cases() {
  const std::string filler(limits.max_header, 'a');
  return {
      {request("GET", "/a%20b?c"), 200, "GET /a b "},
      {"\r\n" + request("GET", "/after-blank"), 200, "GET /after-blank "},
      {request("GET", "http://example.test/absolute?x"), 200, "GET /absolute "},
      {request("GET", "HTTP://example.test"), 200, "GET / "},
      {request("GET", "/caf\xc3\xa9?q=\xc3\xa9"), 200, "GET /caf\xc3\xa9 "},
      {request("GET", "/100%?x[]={a}|b"), 200, "GET /100% "},
      {request("OPTIONS", "*"), 200, "OPTIONS * "},
      {request("POST", "/", "content-LENGTH:\t4 \r\nEmpty:\r\n") + "body", 200, "POST / body"},
      {request("POST", "/", "", std::string(limits.max_body, 'x')), 200, "POST / " + std::string(limits.max_body, 'x')},
      {request("POST", "/", "Connection: Upgrade\r\nUpgrade: h2c\r\n", "java"), 200, "POST / java"},
      {request("POST", "/", "Connection: Upgrade\r\nUpgrade: h2c\r\nTransfer-Encoding: chunked\r\n") +
           "4\r\njava\r\n0\r\n\r\n",
       200, "POST / java"},
      {chunked("3;a=\"b\"\r\none\r\n00A\r\n0123456789\r\n0\r\nTrailer: x\r\n\r\n", "Chunked"), 200,
       "POST / one0123456789"},
      {chunked("20\r\n" + std::string(32, 'x') + "\r\n0\r\n\r\n"), 200, "POST / " + std::string(32, 'x')},
      {"GET / HTTP/1.2\r\nHost: test\r\n\r\n", 200, "GET / "},

      {"GET /\r\n\r\n", 400},
      {"GET / HTTP/1.1\r\n\r\n", 400},
      {"GET / HTTP/1.1\nHost: test\n\n", 400},
      {"GET / RTSP/1.0\r\nHost: test\r\n\r\n", 400},
      {"\x16\x03\x01\x02\x00\x01"s, 400},
      {request("GET", "/a b"), 400},
      {request("GET", "relative"), 400},
      {request("GET", "*"), 400},
      {request("GET", "/", "Host: again\r\n"), 400},
      {"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", 400},
      {request("GET", "/", "Space : before\r\n"), 400},
      {request("GET", "/", "Folded: a\r\n b\r\n"), 400},
      {request("GET", "/", "Folded:\r\n b\r\n"), 400},
      {request("GET", "/", "Bare: a\rb\r\n"), 400},
      {request("GET", "/", "Bare: a\nb: c\r\n"), 400},
      {request("GET", "/", "Nul: a\0b\r\n"s), 400},
      {request("POST", "/", "Content-Length: +1\r\n"), 400},
      {request("POST", "/", "Content-Length: 1\r\nContent-Length: 2\r\n"), 400},
      {request("POST", "/", "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"), 400},
      {request("POST", "/", "Transfer-Encoding:\r\nContent-Length: 1\r\n"), 400},
      {chunked("", ""), 400},
      {chunked("", "gzip"), 400},
      {chunked("", "chunked, gzip"), 400},
      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", 400},
      {chunked("x\r\n"), 400},
      {chunked("1\r\nab\r\n"), 400},
      {chunked("1\na\r\n0\r\n\r\n"), 400},
      {chunked("1;" + filler + "\r\na\r\n0\r\n\r\n"), 400},
      {request("POST", "/", "Content-Length: 33\r\n"), 413},
      {chunked("21\r\n"), 413},
      {chunked("20\r\n" + std::string(32, 'x') + "\r\n1\r\nx\r\n0\r\n\r\n"), 413},
      {chunked("FFFFFFFFFFFFFFFFF\r\n"), 413},
      {request("GET", "/" + filler), 414},
      {request("GET", "/", "Expect: a-miracle\r\n"), 417},
      {request("GET", "/", "Long: " + filler + "\r\n"), 431},
      {chunked("0\r\nLong: " + filler + "\r\n\r\n"), 431},
      {request("BREW", "/"), 501},
      {request("BREW", "/\t"), 400},
      {request("CONNECT", "example.test:443"), 501},
      {request("CONNECT", "/", "Transfer-Encoding: chunked\r\n"), 501},
      {chunked("", "gzip, chunked"), 501},
      {"GET / HTTP/2.0\r\nHost: test\r\n\r\n", 505},
  };
}

/// Gives the parser `pieces` one at a time, and says what it made of them.
Result<std::string> parse(const std::vector<std::string_view>& pieces) {
  http::detail::RequestParser parser(limits.max_header, limits.max_body);
  detail::Buffer input;
  std::string parsed;
  for (const std::string_view piece : pieces) {
    input.append(piece);
    if (parsed.empty()) {
      if (!DUNLIN_TRY(parser.parse_head(input))) continue;
      parsed = fmt::format("{} {} {}", parser.head().method, parser.head().target, parser.head().header_lines);
    }
    parsed += DUNLIN_TRY(parser.parse_body(input));
  }
  return parser.finished() ? parsed + "|" + std::string(input.view()) : "unfinished";
}

std::string verdict(const std::vector<std::string_view>& pieces) {
  const Result<std::string> parsed = parse(pieces);
  return parsed ? *parsed : std::to_string(http::status_of(parsed.error()));
}

TEST(FramingUnit, NoSplitChangesWhatTheParserSees) {
  for (const Case& each : cases()) {
    const std::string bytes = each.bytes + "NEXT";
    const std::string_view all = bytes;
    const std::string whole = verdict({all});
    std::vector<std::string_view> singly;
    for (std::size_t offset = 0; offset < all.size(); ++offset) {
      EXPECT_EQ(verdict({all.substr(0, offset), all.substr(offset)}), whole) << each.bytes << " at " << offset;
      singly.push_back(all.substr(offset, 1));
    }
    EXPECT_EQ(verdict(singly), whole) << each.bytes;
  }
}

GO_TEST(Framing, EachRequestSplitAtEveryOffsetGetsItsAnswer) {
  std::atomic<bool> smuggled = false;
  const auto handler = [&](http::Request& req) {
    if (req.path() == "/smuggled") smuggled = true;
    return describe_request(req);
  };
  const HttpServer server(ctx, handler, limits);
  for (const Case& each : cases()) {
    for (std::size_t offset = 0; offset < each.bytes.size(); offset += 1 + offset / scaled(1000) * 16) {
      RawClient client = server.connect();
      client.send(each.bytes.substr(0, offset));
      yield();
      const Reply reply =
          client.ask(each.bytes.substr(offset) + request("GET", each.status == 200 ? "/next" : "/smuggled"));
      EXPECT_EQ(reply.status, each.status) << each.bytes << " at " << offset << ": " << reply.body;
      if (reply.status != each.status) break;
      if (each.status == 200) {
        EXPECT_EQ(reply.body, each.description);
        EXPECT_EQ(client.read().body, "GET /next ");
      } else {
        EXPECT_TRUE(client.sees_close()) << each.bytes;
      }
      reset(client.conn);
    }
  }
  EXPECT_FALSE(smuggled);
}

GO_TEST(Framing, AClientThatIsStillSendingCanReadItsRefusal) {
  const HttpServer server(ctx, describe_request, limits);
  EXPECT_EQ(server.ask(request("POST", "/", "", std::string(scaled(20 << 20), 'x'))).status, 413);
}

GO_TEST(Framing, ARefusedHeadRequestGetsNoBody) {
  const HttpServer server(ctx, describe_request);
  RawClient client = server.connect();
  EXPECT_EQ(must(client.send(request("HEAD", "/", "Two Words: 1\r\n")).read_head()).status, 400);
  EXPECT_TRUE(client.sees_close());
}

GO_TEST(Framing, ARequestThatIsCutShortIsRefused) {
  const HttpServer server(ctx, describe_request);
  for (const std::string& bytes : {"GET / HTTP/1.1\r\nHo"s, request("POST", "/", "Content-Length: 9\r\n") + "half"}) {
    RawClient client = server.connect();
    must(client.send(bytes).conn.close_write());
    EXPECT_EQ(client.read().status, 400);
  }
}

}  // namespace
}  // namespace test
