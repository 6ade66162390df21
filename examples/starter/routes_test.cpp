#include "routes.hpp"

#include <dunlin/http/test.hpp>
#include <dunlin/test.hpp>

#include <gtest/gtest.h>

using namespace dunlin;

namespace {

const Config config{.key = "a key that is only for tests"};

DUNLIN_TEST(Routes, GreetByName) {
  const Result<http::Reply> reply = http::call_handler(ctx, make_routes(config), {.url = "/hello/Ann"});
  ASSERT_TRUE(reply) << reply.error();
  EXPECT_EQ(reply->body, R"({"message":"Hello, Ann!"})");
}

DUNLIN_TEST(Routes, RefuseAWrongKeyAndTooManyGuests) {
  const auto status_of = [&](std::string_view key, std::string body) {
    const http::Headers headers = {{"X-API-Key", key}};
    return http::call_handler(ctx, make_routes(config), {"POST", "/visits", headers, std::move(body)}).value().status;
  };
  EXPECT_EQ(status_of(config.key.reveal(), R"({"guests": 10})"), 200);
  EXPECT_EQ(status_of(config.key.reveal(), R"({"guests": 11})"), 400);
  EXPECT_EQ(status_of("a guess", R"({"guests": 10})"), 401);
}

// With several threads, so that ThreadSanitizer can see a race.
DUNLIN_TEST(Routes, CountEveryOneOfManyVisitsAtOnce, .runtime = {.procs = 4}) {
  const http::TestServer server(ctx, make_routes(config));
  const http::Client client;
  const auto visit = [&] {
    const Result<http::Reply> reply =
        client.fetch(ctx, {"POST", server.url("/visits"), {{"X-API-Key", config.key.reveal()}}});
    return reply ? reply->body : reply.error().message();
  };
  WaitGroup visitors;
  for (int visitor = 0; visitor < 50; ++visitor) {
    visitors.go([&] {
      for (int again = 0; again < 20; ++again) visit();
    });
  }
  visitors.wait();
  EXPECT_EQ(visit(), R"({"visits":1001})");
}

}  // namespace
