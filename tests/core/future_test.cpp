#include "support/log.hpp"

namespace test {
namespace {

GO_TEST(Future, GivesAValueAnErrorOrNothing) {
  Future<int> number = async(ctx, [] { return 7; });
  Future<std::unique_ptr<int>> owned =
      async(ctx, [](const Context&) -> Result<std::unique_ptr<int>> { return std::make_unique<int>(8); });
  Future<> failing = async(ctx, []() -> Result<> { return fail(Errc::full); });
  Future<> silent = async(ctx, [] {});
  EXPECT_EQ(number.wait(), 7);
  EXPECT_EQ(*must(owned.wait()), 8);
  EXPECT_FAILS(failing.wait(), Errc::full);
  EXPECT_OK(silent.wait());
  EXPECT_THROW(std::ignore = number.wait(), std::logic_error);
}

GO_TEST(Future, OneThatIsDroppedIsCancelledAndWaitedFor) {
  std::vector<Result<>> outcomes(2);
  {
    std::vector<Future<>> futures;
    futures.reserve(outcomes.size());
    for (Result<>& outcome : outcomes)
      futures.push_back(async(ctx, [&outcome](const Context& own) { outcome = sleep(own, 1h); }));
    futures.front() = async(ctx, [] {});
    EXPECT_FAILS(outcomes.front(), Errc::canceled);
  }
  EXPECT_FAILS(outcomes.back(), Errc::canceled);
}

GO_TEST(Future, EndsWithItsParentOrWhenCancelled) {
  const auto nap = [](const Context& own) { return sleep(own, 1h); };
  EXPECT_FAILS(async(ctx.with_timeout(0s), nap).wait(), Errc::deadline_exceeded);
  Future<> napping = async(ctx, nap);
  napping.cancel();
  EXPECT_FAILS(napping.wait(), Errc::canceled);
}

GO_TEST(Future, APanicIsLoggedAndBecomesAnError) {
  const CapturedLog log;
  EXPECT_FAILS(async(ctx, []() -> int { throw std::runtime_error("no value"); }).wait(), Errc::panicked);
  EXPECT_THAT(log.next(ctx), testing::AllOf(testing::HasSubstr("no value"), testing::HasSubstr("future_test.cpp")));
}

}  // namespace
}  // namespace test
