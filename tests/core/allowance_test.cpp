#include <dunlin/detail/allowance.hpp>

#include <deque>

#include "support/go_test.hpp"

namespace test {
namespace {

using detail::Allowance;

constexpr std::size_t one_mebibyte = 1 << 20;
constexpr std::size_t test_budget = 16 * one_mebibyte;

#define ALLOWANCE_TEST(name) DUNLIN_TEST(Allowance, name, .runtime = {.memory_budget = test_budget}, .fake_clock = true)

ALLOWANCE_TEST(ThoseWhoEachHoldAPartAllFinish) {
  ErrGroup readers(ctx);
  for (std::size_t i = 0; i < 100; ++i) {
    readers.go([whole = (1 + i % 4) * one_mebibyte](const Context& until) -> Result<> {
      Allowance allowance;
      for (std::size_t size = 0; size <= whole; size += one_mebibyte / 16) {
        DUNLIN_TRY(allowance.gather(until, size, {whole, whole}));
        EXPECT_LE(Allowance::total(), test_budget / 2);
        sleep(1ms);
      }
      return {};
    });
  }
  EXPECT_OK(readers.wait());
  EXPECT_EQ(Allowance::total(), 0U);
}

ALLOWANCE_TEST(AReaderWaitsTenSecondsWhileSmallOnesGoOn) {
  std::deque<Allowance> replies;
  while (replies.emplace_back().try_hold(one_mebibyte)) continue;
  EXPECT_EQ(Allowance::total(), test_budget / 8 * 7);
  EXPECT_TRUE(Allowance().try_hold(one_mebibyte, true));

  const TimePoint start = now();
  EXPECT_OK(Allowance().gather(ctx, 60'000, {60'000, 60'000}));
  EXPECT_EQ(now(), start);
  EXPECT_FAILS(Allowance().gather(ctx, 60'000, {one_mebibyte, one_mebibyte}), Errc::full);
  EXPECT_EQ(now(), start + 10s);
  EXPECT_FAILS(Allowance().gather(ctx.with_timeout(1s), one_mebibyte, {0, one_mebibyte}), Errc::deadline_exceeded);

  WaitGroup waiting;
  waiting.go([&] { EXPECT_OK(Allowance().gather(ctx, one_mebibyte, {0, one_mebibyte})); });
  sleep(1s);
  replies.pop_front();
}

ALLOWANCE_TEST(OneThingLargerThanTheBudgetIsStillServed) {
  Allowance body;
  for (std::size_t size = 0; size < 2 * test_budget; size += one_mebibyte) {
    ASSERT_TRUE(body.gather(ctx, size, {0, UINT64_MAX}));
  }
  body.trim_to(0);
  EXPECT_TRUE(Allowance().try_hold(2 * test_budget));
}

}  // namespace
}  // namespace test
