// What one request does, or leaves behind, does not reach another.
#include <dunlin/detail/hooks.hpp>
#include <dunlin/http/test.hpp>

#include <sys/socket.h>

#include <deque>

#include "support/http.hpp"
#include "support/process.hpp"

namespace test {
namespace {

#ifndef DUNLIN_TSAN  // under it no thread is suspended, so the loops take every CPU
GO_TEST(Isolation, ARequestAmongBusyLoopsDoesNotWaitForEachOfThem, .procs = 1) {
  constexpr int loops_on_each_side = 8;
  std::atomic<int> started = 0;
  std::atomic<bool> stop = false;
  http::Router app;
  app.get("/spin", [&](http::Request&) {
    for (++started; !stop;) continue;
    return http::text("");
  });
  app.get("/count", [&](http::Request&) { return http::text(std::to_string(started)); });
  const Serving server(
      ctx, [&](const Context& until, net::Listener port) { return http::serve(until, std::move(port), app); });
  const Defer end([&] { stop = true; });

  std::deque<RawClient> clients;
  for (int i = 0; i <= 2 * loops_on_each_side; ++i) clients.emplace_back(ctx, server.address()).get("/count");
  for (int i = 0; RawClient & client : clients)
    client.send(request("GET", i++ == loops_on_each_side ? "/count" : "/spin"));
  EXPECT_LT(std::stoi(clients[loops_on_each_side].read().body), loops_on_each_side);
}
#endif

HTTP_TEST(Isolation, AHeadersViewsOutlastEveryChange) {
  http::Router app;
  app.use(http::request_id()).get("/", [](http::Request& req) {
    const std::string_view token = req.bearer_token().value_or("");
    req.headers().remove("Authorization");
    std::vector<std::string_view> values;
    values.reserve(200);
    for (int i = 0; i < 200; ++i) values.push_back(*req.headers().set("X-Count", std::to_string(i)).get("X-Count"));
    const http::Headers copy = req.headers();
    req.headers() = http::Headers{{"Only", "this"}};
    const http::Headers reuses_what_was_freed = {{"X", std::string(200, 'x')}};

    for (int i = 0; i < 200; ++i) EXPECT_EQ(values[static_cast<std::size_t>(i)], std::to_string(i));
    EXPECT_THAT(std::vector(req.headers().begin(), req.headers().end()), ElementsAre(http::Field{"Only", "this"}));
    EXPECT_TRUE(req.headers().remove("only").empty());
    return http::Response{.headers = copy, .body = std::string(token)};
  });
  const Reply reply = HttpServer(ctx, std::move(app)).ask(request("GET", "/", "Authorization: Bearer mine\r\n"));
  EXPECT_EQ(reply.body, "mine");
  EXPECT_EQ(reply.header("authorization"), "");
  EXPECT_EQ(reply.headers.count("x-count"), 1);
}

const Local<int> uses;

HTTP_TEST(Isolation, EachRequestHasItsOwnLocals) {
  const auto count = [](http::Request&) { return http::text(std::to_string(++*uses)); };
  const HttpServer server(ctx, count);
  RawClient client = server.connect();
  client.send(request("GET", "/") + request("GET", "/"));
  for (int i = 0; i < 2; ++i) EXPECT_EQ(client.read().body, "1");
  EXPECT_EQ(client.get("/").body, "1");

  *uses = 7;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(must(http::call_handler(ctx, count, {})).body, "1");
  EXPECT_EQ(*uses, 7);
}

GO_TEST(Isolation, EachJobAndEachBlockingCallHasItsOwnLocals, .max_blocking_threads = 1) {
  WorkerPool pool({.workers = 1});
  const CancelContext all_queued = ctx.with_cancel();
  for (int i = 0; i < 3; ++i) {
    must(pool.submit(ctx, [&] {
      all_queued.wait();
      EXPECT_EQ(++*uses, 1);
    }));
  }
  all_queued.cancel();
  must(pool.stop(ctx));
  for (int i = 0; i < 3; ++i) EXPECT_EQ(blocking([] { return ++*uses; }), 1);
}

HTTP_TEST(Isolation, ACallerThatGivesUpDoesNotSpoilASharedFile) {
  const TempFolder folder;
  file::File log = must(file::open(ctx, folder / "log", {.append = true, .create = true}));
  const std::string line(1 << 20, 'x');
  std::atomic<std::size_t> written = 0;
  const HttpServer server(ctx, [&](http::Request& req) -> Result<http::Response> {
    do {
      DUNLIN_TRY(log.write(req.context(), line));
      ++written;
      DUNLIN_TRY(log.sync(req.context()));
    } while (req.path() == "/until-it-fails");
    return http::text("");
  });
  for (int i = 1; i <= 5; ++i) {
    EXPECT_EQ(server.ask(request("GET", "/until-it-fails", fmt::format("X-Timeout-Ms: {}\r\n", i))).status, 499);
    EXPECT_EQ(server.get("/").status, 200);
  }
  EXPECT_EQ(must(log.stat(ctx)).size, written * line.size());
}

HTTP_TEST(Isolation, AHandlersOwnWriteToAPeerThatHasGoneOnlyFails) {
  const HttpServer server(ctx, [](http::Request&) {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
    const detail::UniqueFd near(ends[0]);
    close(ends[1]);
    return http::text(write(near.get(), "x", 1) < 0 && errno == EPIPE ? "EPIPE" : "");
  });
  EXPECT_EQ(server.get("/").body, "EPIPE");

  struct sigaction action{};
  sigaction(SIGPIPE, nullptr, &action);
  EXPECT_NE(action.sa_handler, SIG_IGN);  // which a child process would inherit
}

HTTP_TEST(Isolation, ARequestsContextIsHadWithoutParking) {
  std::atomic<int> parks = 0;
  const HttpServer server(ctx, [&](http::Request& req) {
    const auto count = [&] { ++parks; };
    const detail::BeforePark hook(count);
    for (int i = 0; i < scaled(20'000); ++i) std::ignore = req.context();
    return http::text("");
  });
  RawClient client = server.connect();
  for (int i = 0; i < 50; ++i) client.send(request("GET", "/"));
  for (int i = 0; i < 50; ++i) EXPECT_EQ(client.read().status, 200);
  EXPECT_EQ(parks, 0);
}

}  // namespace
}  // namespace test
