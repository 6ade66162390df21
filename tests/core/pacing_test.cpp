#include "support/go_test.hpp"

namespace test {
namespace {

DUNLIN_TEST(Ticker, KeepsToItsGridAndDropsTicksForASlowUser, .fake_clock = true) {
  const TimePoint start = now();
  Ticker ticker(1min);
  sleep(10s);
  ticker.wait();
  EXPECT_EQ(now() - start, 1min);
  sleep(210s);
  ticker.wait();
  EXPECT_EQ(now() - start, 270s);
  EXPECT_TRUE(select(on_tick(ticker, [] { return true; }), on_timeout(31s, [] { return false; })));
  EXPECT_EQ(now() - start, 5min);
  EXPECT_FAILS(ticker.wait(ctx.with_timeout(59s)), Errc::deadline_exceeded);
  EXPECT_THROW(ticker.reset(0s), std::invalid_argument);
}

DUNLIN_TEST(RateLimiter, LetsABurstThroughAndThenPaces, .fake_clock = true) {
  RateLimiter limiter({.per_second = 10, .burst = 5});
  sleep(1h);  // it saves up no more than the burst
  const TimePoint start = now();
  EXPECT_TRUE(limiter.try_acquire(5));
  EXPECT_FALSE(limiter.try_acquire());
  EXPECT_FAILS(limiter.acquire(ctx, 6), Errc::too_large);
  EXPECT_FAILS(limiter.acquire(ctx.with_timeout(50ms)), Errc::deadline_exceeded);
  EXPECT_EQ(now(), start);
  {
    WaitGroup group;
    for (int i = 0; i < 30; ++i) group.go([&] { limiter.acquire(); });
  }
  EXPECT_EQ(std::chrono::round<std::chrono::microseconds>(now() - start), 3s);
}

DUNLIN_TEST(RateLimiter, AWaitThatIsCancelledGivesItsTokensBack, .fake_clock = true) {
  RateLimiter limiter({.per_second = 1});
  limiter.acquire();
  const CancelContext patience = ctx.with_cancel();
  go([patience] {
    sleep(500ms);
    patience.cancel();
  });
  EXPECT_FAILS(limiter.acquire(patience), Errc::canceled);
  sleep(500ms);
  EXPECT_TRUE(limiter.try_acquire());
}

}  // namespace
}  // namespace test
