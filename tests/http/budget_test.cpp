// The memory budget, from a client's side.
#include <dunlin/http/json.hpp>
#include <dunlin/http/test.hpp>

#include "support/allocations.hpp"
#include "support/http2.hpp"
#include "support/log.hpp"
#include "support/websocket.hpp"

namespace test::budget {

struct Named {
  std::string name;
  std::optional<std::vector<double>> kept;
};
BOOST_DESCRIBE_STRUCT(Named, (), (name, kept))

namespace {

using detail::Allowance;

constexpr std::size_t whole_budget = 4 << 20;
constexpr std::size_t large = 500'000;

/// Takes all that is not for small things.
Allowance use_up_the_budget() {
  Allowance taken;
  taken.hold(whole_budget / 8 * 7);
  return taken;
}

Result<http::Response> read_somehow(http::Request& req) {
  const Context ctx = req.context().with_timeout(req.query("hurry") ? 10ms : 1h);
  req.set_context(ctx);
  std::string body;
  if (req.path() == "/body") body = DUNLIN_TRY(req.body());
  if (req.path() == "/all") body = DUNLIN_TRY(read_all(ctx, req.body_reader()));
  if (req.path() == "/parts") {
    http::Multipart parts(req.body_reader(), "b");
    while (DUNLIN_TRY(parts.next(ctx))) body += DUNLIN_TRY(parts.read_all(ctx));
  }
  EXPECT_LE(Allowance::total(), Allowance::budget() / 2 * 3);
  return http::text(std::to_string(body.size()));
}

std::string upload(std::string_view target, std::size_t size) {
  const std::string content(size, 'x');
  return request("POST", target, "", target.starts_with("/parts") ? "--b\r\n\r\n" + content + "\r\n--b--" : content);
}

HTTP_TEST(Budget, UploadsOfManyTimesItAllSucceed) {
  Allowance::set_budget(whole_budget * (speaks_http2 ? 4 : 1));  // first windows cannot be made to wait
  const HttpServer server(ctx, read_somehow);
  WaitGroup clients;
  for (std::size_t i = 0; i < 24; ++i) {
    clients.go([&, target = std::array{"/body", "/all", "/parts"}[i % 3]] {
      EXPECT_EQ(server.ask(upload(target, large)).body, std::to_string(large));
    });
  }
  clients.wait();
  wait_until([] { return Allowance::total() == 0; });
}

HTTP_TEST(Budget, EveryWayOfCollectingABodyWaitsForIt) {
  Allowance::set_budget(whole_budget);
  const CapturedLog log;
  const HttpServer server(ctx, read_somehow);
  const Allowance taken = use_up_the_budget();
  for (const std::string path : {"/body", "/all", "/parts"}) {
    EXPECT_EQ(server.ask(upload(path, 50'000)).status, 200);
    EXPECT_EQ(server.ask(upload(path + "?hurry=1", 100'000)).status, 504);
  }
}

HTTP_TEST(Budget, AReplyThatHasNoRoomIsRefusedIfItCanBeAskedForAgain) {
  Allowance::set_budget(whole_budget);
  const CapturedLog log;
  const HttpServer server(ctx, [](http::Request&) { return http::text(std::string(large, 'x')); });
  Allowance taken = use_up_the_budget();
  const Reply refusal = server.get("/");
  EXPECT_EQ(refusal.status, 503);
  EXPECT_EQ(refusal.header("retry-after"), "1");
  EXPECT_THAT(log.next(ctx), HasSubstr("memory budget"));
  EXPECT_EQ(server.ask(request("POST", "/")).body.size(), large);
  taken.trim_to(0);
  EXPECT_EQ(server.get("/").body.size(), large);
}

GO_TEST(Budget, StreamsThatNobodyReadsAreBoundedAndThenRefused, .memory_budget = 1 << 20) {
  const CapturedLog log;
  const Chan<int> may_read;
  const HttpServer server(ctx, [&](http::Request& req) -> Result<http::Response> {
    may_read.recv();
    DUNLIN_TRY(req.body());
    return http::text("read");
  });
  net::Conn conn = must(net::dial(ctx, server.address()));
  Http2Client client(ctx, conn);
  std::vector<int> streams;
  while (streams.size() != 50) {
    streams.push_back(client.open(fields_of("POST", "/"), false));
    client.send_content(streams.back(), std::string(60'000, 'x'), true);
  }
  client.settle();
  EXPECT_LE(Allowance::total(), 1U << 19);
  may_read.close();
  std::map<int, int> statuses;
  for (const int stream : streams) ++statuses[client.read(stream).status];
  EXPECT_THAT(statuses, ElementsAre(testing::Key(200), testing::Key(503)));
}

GO_TEST(Budget, AWebSocketMessageWaitsForRoom, .memory_budget = whole_budget) {
  const HttpServer server(ctx, ws_echo());
  for (const std::string_view style : both_styles) {
    Allowance taken = use_up_the_budget();
    const std::size_t before = Allowance::total();
    RawSocket client(ctx, server, style);
    const std::string message(large, 'x');
    const std::string frame = ws_text(message);
    client.send(frame.substr(0, 40'000));
    EXPECT_EQ(RawSocket(ctx, server, style).send(ws_text("small")).read_exactly(7).substr(2), "small");
    wait_until_others_park();
    EXPECT_EQ(Allowance::total(), before);
    taken.trim_to(0);
    wait_until([] { return Allowance::total() != 0; });
    client.send(frame.substr(40'000));
    EXPECT_EQ(client.next_text(), message);
    wait_until([] { return Allowance::total() == 0; });
  }
}

std::string json_with_zeros(std::string_view member, std::size_t count) {
  std::string text = fmt::format(R"({{"name":"a","{}":[0)", member);
  while (--count != 0) text += ",0";
  return text + "]}";
}

GO_TEST(Budget, JsonCountsWhatIsKept, .memory_budget = whole_budget) {
  const auto post = [&](std::string body) {
    const auto read = [](http::Request& req) -> Result<http::Response> {
      const Named named = DUNLIN_TRY(http::read_json<Named>(req));
      return http::text(std::to_string(Allowance::total()));
    };
    return must(http::call_handler(ctx, read, {.method = "POST", .url = "/", .body = std::move(body)}));
  };
  EXPECT_LT(std::stoul(post(json_with_zeros("ignored", 100'000)).body), 250'000U);
  EXPECT_GT(std::stoul(post(json_with_zeros("kept", 100'000)).body), 100'000 * sizeof(double));
  EXPECT_EQ(post(json_with_zeros("kept", 400'000)).status, 413);
}

GO_TEST(Budget, ThoseWhoseJsonHasNoRoomWaitAndAreAllServed, .memory_budget = whole_budget) {
  const HttpServer server(ctx, [](http::Request& req) -> Result<http::Response> {
    const Named named = DUNLIN_TRY(http::read_json<Named>(req));
    yield();
    return http::text(std::to_string(named.kept->size()));
  });
  const std::string bytes = request("POST", "/", "", json_with_zeros("kept", 100'000));
  WaitGroup clients;
  for (int i = 0; i < 12; ++i) clients.go([&] { EXPECT_EQ(server.ask(bytes).body, "100000"); });
}

#ifndef DUNLIN_SANITIZED
TEST(BudgetUnit, JsonThatIsIgnoredAllocatesNothing) {
  const std::string text = json_with_zeros("ignored", 100'000);
  const std::size_t before = allocations_of_this_thread();
  EXPECT_EQ(must(http::parse_json<Named>(text)).name, "a");
  EXPECT_EQ(allocations_of_this_thread(), before);
}
#endif

}  // namespace
}  // namespace test::budget
