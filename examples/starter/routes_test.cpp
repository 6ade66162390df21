#include "routes.hpp"

#include <dunlin/http/test.hpp>
#include <dunlin/test.hpp>

#include <gtest/gtest.h>

using namespace dunlin;

namespace {

DUNLIN_TEST(Routes, GreetByName) {
  const Result<http::Reply> reply = http::call_handler(ctx, make_routes(), {.url = "/hello/Ann"});
  ASSERT_TRUE(reply) << reply.error();
  EXPECT_EQ(reply->body, "Hello, Ann!\n");
}

// With several threads, so that ThreadSanitizer can see a race.
DUNLIN_TEST(Routes, CountEveryOneOfManyVisitsAtOnce, .runtime = {.procs = 4}) {
  const http::TestServer server(ctx, make_routes());
  const http::Client client;
  const auto visit = [&] {
    const Result<http::Reply> reply = client.post(ctx, server.url("/visits"), "text/plain", "");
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
