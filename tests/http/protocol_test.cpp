#include <list>

#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(Protocol, AConnectionServesManyRequests) {
  const HttpServer server(ctx, describe_request);
  RawClient client = server.connect();
  EXPECT_EQ(client.get("/one").body, "GET /one ");
  EXPECT_EQ(client.ask(request("POST", "/two", "", "body") + "\r\n").body, "POST /two body");
  const Reply last = client.ask(request("GET", "/three", "Connection: TE, Close\r\n"));
  EXPECT_EQ(last.header("connection"), "close");
  EXPECT_THAT(last.header("date"),
              testing::MatchesRegex("[A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} GMT"));
  EXPECT_TRUE(client.sees_close());
}

GO_TEST(Protocol, Http10ClosesUnlessAskedNotTo) {
  const HttpServer server(ctx, describe_request);
  RawClient client = server.connect();
  EXPECT_EQ(client.ask("GET /a HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").header("connection"), "keep-alive");
  EXPECT_EQ(client.ask("GET /b HTTP/1.0\r\n\r\n").body, "GET /b ");
  EXPECT_TRUE(client.sees_close());
}

GO_TEST(Protocol, PipelinedRequestsAreAnsweredInOrder) {
  constexpr int count = 2000;
  const HttpServer server(ctx, [](http::Request& req) {
    if (req.path().ends_with("00")) sleep(1us);
    return describe_request(req);
  });
  RawClient client = server.connect();
  std::string requests;
  for (int i = 0; i < count; ++i) requests += request("POST", fmt::format("/{}", i), "", i % 3 == 0 ? "x" : "");
  WaitGroup sender;
  sender.go([&] { client.send(requests); });
  for (int i = 0; i < count; ++i) ASSERT_EQ(client.read().body, fmt::format("POST /{} {}", i, i % 3 == 0 ? "x" : ""));
}

GO_TEST(Protocol, PipelinedResponsesLeaveTogether) {
  // A route of its own: one that earlier tests have found to be costly would queue for its turn between the two.
  http::Router app;
  app.get("/together/{which}", describe_request);
  const HttpServer server(ctx, std::move(app));
  RawClient client = server.connect();
  client.send(request("GET", "/together/first") + request("GET", "/together/last"));
  EXPECT_THAT(must(read_some(ctx, client.conn)), AllOf(HasSubstr("/first"), HasSubstr("/last")));
}

HTTP_TEST(Protocol, AResponseDoesNotWaitForALaterRequestThatParks) {
  const CancelContext gate = ctx.with_cancel();
  const HttpServer server(ctx, [&](http::Request& req) {
    if (req.path() == "/slow") gate.wait();
    return describe_request(req);
  });
  RawClient client = server.connect();
  EXPECT_EQ(client.ask(request("GET", "/quick") + request("GET", "/slow")).body, "GET /quick ");
  gate.cancel();
  EXPECT_EQ(client.read().body, "GET /slow ");
}

GO_TEST(Protocol, AClientThatHalfClosesGetsItsAnswers) {
  const HttpServer server(ctx, describe_request);
  RawClient client = server.connect();
  must(client.send(request("GET", "/a") + request("GET", "/b")).conn.close_write());
  EXPECT_EQ(client.read().body, "GET /a ");
  EXPECT_EQ(client.read().body, "GET /b ");
  EXPECT_TRUE(client.sees_close());
}

HTTP_TEST(Protocol, HeadGetsTheHeadersOfGetAndNoBody) {
  const HttpServer server(ctx, [](http::Request&) { return http::text("twelve bytes"); });
  RawClient client = server.connect();
  EXPECT_EQ(must(client.send(request("HEAD", "/")).read_head()).header("content-length"), "12");
  EXPECT_EQ(client.get("/").body, "twelve bytes");
}

HTTP_TEST(Protocol, StatusesWithoutABodySendNone) {
  const HttpServer server(
      ctx, [](http::Request& req) { return http::text("stray", std::stoi(std::string(req.path().substr(1)))); });
  RawClient client = server.connect();
  EXPECT_FALSE(client.get("/204").headers.contains("content-length"));
  EXPECT_EQ(client.get("/304").status, 304);
  EXPECT_EQ(client.get("/205").body, "");
  EXPECT_EQ(client.get("/200").body, "stray");
}

HTTP_TEST(Protocol, ContinueIsSentOnlyWhenTheBodyIsWanted) {
  const HttpServer server(
      ctx, [](http::Request& req) { return req.path() == "/" ? describe_request(req) : http::fail(403); });
  constexpr std::string_view expecting = "Expect: 100-Continue\r\nContent-Length: 2\r\n";
  RawClient client = server.connect();
  EXPECT_EQ(client.ask(request("PUT", "/", expecting)).status, 100);
  EXPECT_EQ(client.ask("ok").body, "PUT / ok");
  EXPECT_EQ(client.ask(request("PUT", "/private", expecting)).status, 403);
  EXPECT_TRUE(speaks_http2 || client.sees_close());
}

GO_TEST(Protocol, ABodyThatWasNotReadIsNeverTakenForARequest) {
  const HttpServer server(ctx, [](http::Request& req) { return http::text(req.path()); });
  RawClient client = server.connect();
  EXPECT_EQ(client.ask(request("POST", "/small", "", request("GET", "/smuggled"))).body, "/small");
  EXPECT_EQ(client.get("/next").body, "/next");
  EXPECT_EQ(client.ask(request("POST", "/large", "", std::string(1 << 20, 'x'))).header("connection"), "close");
  EXPECT_TRUE(client.sees_close());
}

HTTP_TEST(Protocol, AResponseDoesNotWaitForABodyThatNobodyWants) {
  const HttpServer server(ctx, [](http::Request&) { return http::text("done"); }, {.body_timeout = 1h});
  const Reply reply = server.ask(request("POST", "/", "Content-Length: 10\r\n") + "ab");
  EXPECT_EQ(reply.body, "done");
  EXPECT_EQ(reply.header("connection"), speaks_http2 ? "" : "close");
}

GO_TEST(Protocol, BytesThatComeAfterTheCloseDoNotResetAResponseAway) {
  const std::string body = counted_bytes(1 << 20);
  const HttpServer server(ctx, describe_request, {.idle_timeout = 1ns});
  for (const char* connection : {"Connection: close\r\n", ""}) {
    RawClient client = server.connect();
    client.send(request("POST", "/", connection, body));
    wait_until_others_park();
    EXPECT_TRUE(client.send("\r\n").read().body == "POST / " + body);
  }
}

HTTP_TEST(Protocol, LargeBodiesArriveWholeAndLeaveTheHeadIntact) {
  const HttpServer server(ctx, describe_request);
  const std::string body = counted_bytes(scaled(5 << 20));
  RawClient client = server.connect();
  EXPECT_TRUE(client.ask(request("POST", "/counted", "", body)).body == "POST /counted " + body);

  client.send(request("POST", "/chunked", "Transfer-Encoding: chunked\r\n"));
  for (std::size_t offset = 0, size = 1; offset < body.size(); offset += size, size += size / 2 + 1) {
    const std::string chunk = body.substr(offset, size);
    client.send(fmt::format("{:X}\r\n{}\r\n", chunk.size(), chunk));
  }
  EXPECT_TRUE(client.ask("0\r\n\r\n").body == "POST /chunked " + body);
}

HTTP_TEST(Protocol, AHandlerCannotBreakTheFramingOrInjectAHeader) {
  const HttpServer server(ctx, [](http::Request& req) {
    http::Response response = http::text("body");
    response.headers.add("Location", req.query("to").value_or("")).add("Content-Length", "99");
    response.headers.add("Transfer-Encoding", "chunked").add(req.query("name").value_or("X"), "1");
    return response;
  });
  RawClient client = server.connect();
  const Reply reply = client.get("/?to=/a%0d%0aSet-Cookie:x%0a%0d%00");
  EXPECT_EQ(reply.header("location"), "/a  Set-Cookie:x");
  EXPECT_FALSE(reply.headers.contains("set-cookie") || reply.headers.contains("transfer-encoding"));
  EXPECT_EQ(reply.body, "body");
  stderr_of([&] { EXPECT_EQ(client.get("/?name=a%0d%0ab").status, 500); });
}

HTTP_TEST(Protocol, AnIdleConnectionKeepsItsGoroutineAndServesAgain) {
  const HttpServer server(ctx, describe_request);
  std::list<RawClient> clients;
  for (int i = 0; i < 100; ++i) EXPECT_EQ(clients.emplace_back(ctx, server.address()).get("/").status, 200);
  wait_until_others_park();
  EXPECT_EQ(stats().goroutines, clients.size() + 2);
  EXPECT_FALSE(spins_while_idle());
  for (RawClient& client : clients) EXPECT_EQ(client.get("/again").body, "GET /again ");
}

}  // namespace
}  // namespace test
