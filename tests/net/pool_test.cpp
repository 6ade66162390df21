#include <dunlin/test.hpp>

#include "support/sockets.hpp"

namespace test {
namespace {

/// Its connections are numbered from one, and it knows how many are open.
struct NumberedPool {
  struct Connection {
    int number;
    std::shared_ptr<int> token;
    bool is_healthy = true;
  };

  explicit NumberedPool(const net::PoolOptions& options)
      : pool(
            [this](const Context&, std::string_view key) -> Result<Connection> {
              if (key == "down") return fail(std::errc::connection_refused);
              return Connection{++opened, token};
            },
            options, [](const Context&, Connection& connection) { return connection.is_healthy; }) {}

  int use(const Context& ctx, std::string_view key = {}) const {
    auto lease = must(pool.take(ctx, key));
    lease.keep();
    return lease->number;
  }
  [[nodiscard]] long open() const { return token.use_count() - 1; }

  std::atomic<int> opened = 0;
  const std::shared_ptr<int> token = std::make_shared<int>();
  const net::Pool<Connection> pool;
};

GO_TEST(Pool, LendsAgainOnlyWhatWasKeptAndIsHealthy) {
  const NumberedPool numbered({});
  EXPECT_EQ(numbered.use(ctx), 1);
  EXPECT_EQ(numbered.use(ctx, "other"), 2);
  EXPECT_TRUE(must(numbered.pool.take(ctx)).was_reused());
  EXPECT_EQ(numbered.open(), 1);
  {
    auto lease = must(numbered.pool.take(ctx, "other"));
    lease->is_healthy = false;
    lease.keep();
  }
  EXPECT_EQ(numbered.use(ctx, "other"), 3);
  EXPECT_EQ(must(numbered.pool.take_new(ctx, "other"))->number, 4);
  EXPECT_EQ(numbered.open(), 0);
}

GO_TEST(Pool, AWaitForAPlaceObeysItsContextAndIsCounted) {
  const NumberedPool numbered({.max_connections = 1, .name = "waits"});
  const auto series = [](std::string_view name, int value) {
    return testing::HasSubstr(fmt::format("dunlin_pool_{}{{pool=\"waits\"}} {}\n", name, value));
  };
  for (int i = 0; i < 2; ++i) EXPECT_FAILS(numbered.pool.take(ctx, "down"), std::errc::connection_refused);
  std::optional held = must(numbered.pool.take(ctx));
  EXPECT_FAILS(numbered.pool.take(ctx.with_timeout(1ms)), Errc::deadline_exceeded);
  EXPECT_THAT(metrics::registry().text(), testing::AllOf(series("busy_connections", 1), series("idle_connections", 0)));

  Future<int> waiter = async(ctx, [&](const Context& own) { return numbered.use(own); });
  wait_until_others_park();
  held->keep();
  held.reset();
  EXPECT_EQ(waiter.wait(), 1);
  EXPECT_THAT(metrics::registry().text(), testing::AllOf(series("busy_connections", 0), series("idle_connections", 1)));
}

DUNLIN_TEST(Pool, ClosesWhatIsIdleOldOrOneTooMany, .fake_clock = true) {
  const NumberedPool numbered({.max_idle = 2, .idle_timeout = 10s, .max_lifetime = 25s});
  for (const int expected : {1, 1, 1, 2}) {
    EXPECT_EQ(numbered.use(ctx), expected);
    sleep(9s);
  }
  sleep(1s);
  EXPECT_EQ(numbered.use(ctx), 3);
  for (const char* key : {"a", "b"}) numbered.use(ctx, key);
  EXPECT_EQ(numbered.open(), 2);
  EXPECT_EQ(numbered.use(ctx), 6);
  numbered.pool.close_idle();
  EXPECT_EQ(numbered.open(), 0);
}

GO_TEST(Pool, ManyCallersStayWithinTheLimit) {
  const NumberedPool numbered({.max_connections = 3});
  std::atomic<int> lent = 0;
  WaitGroup callers;
  for (int i = 0; i < 20; ++i) {
    callers.go([&] {
      for (int round = 0; round < 50; ++round) {
        auto lease = must(numbered.pool.take(ctx));
        EXPECT_LE(++lent, 3);
        yield();
        --lent;
        lease.keep();
      }
    });
  }
  callers.wait();
  EXPECT_LE(numbered.opened, 3);
}

}  // namespace
}  // namespace test
