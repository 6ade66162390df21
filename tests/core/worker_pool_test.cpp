#include <thread>

#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {
namespace {

[[gnu::noinline]] void throw_a_number() {
  throw 42;
}

GO_TEST(WorkerPool, BoundsItsWorkersAndItsQueueAndPushesBack) {
  const CancelContext gate = ctx.with_cancel();
  WorkerPool pool({.workers = 2, .queue = 3});
  const auto wait_at_gate = [&] { gate.wait(); };
  for (int i = 0; i < 5; ++i) EXPECT_OK(pool.try_submit(wait_at_gate));
  wait_until_others_park();
  EXPECT_THAT(pool.stats(), testing::FieldsAre(2, 3, 0, 0, 0));
  EXPECT_FAILS(pool.try_submit(wait_at_gate), Errc::full);
  EXPECT_FAILS(pool.try_call(ctx, wait_at_gate), Errc::full);
  EXPECT_FAILS(pool.submit(ctx.with_timeout(1ms), wait_at_gate), Errc::deadline_exceeded);
  go([gate] { gate.cancel(); });
  EXPECT_OK(pool.submit(ctx, wait_at_gate));
  EXPECT_OK(pool.stop(ctx));
  EXPECT_EQ(pool.stats().succeeded, 6);
  EXPECT_FAILS(pool.try_submit(wait_at_gate), Errc::closed);
}

GO_TEST(WorkerPool, CallGivesTheJobsResult) {
  WorkerPool pool({.workers = 1, .queue = 0});
  EXPECT_EQ(*must(pool.call(ctx, [] { return std::make_unique<int>(3); })), 3);
  EXPECT_EQ(pool.try_call(ctx, [](const Context&) -> Result<int> { return 4; }), 4);
  EXPECT_FAILS(pool.call(ctx, []() -> Result<int> { return fail(Errc::empty); }), Errc::empty);
  EXPECT_FAILS(pool.call(ctx.with_timeout(1ms), [](const Context& own) { return sleep(own, 1h); }),
               Errc::deadline_exceeded);
}

GO_TEST(WorkerPool, APanicOrAnErrorIsLoggedAndCountedAndThePoolGoesOn) {
  WorkerPool pool({.workers = 1});
  const std::string log = stderr_of([&] {
    EXPECT_OK(pool.submit(ctx, [] { return fail(Errc::full, "no room"); }));
    EXPECT_OK(pool.submit(ctx, throw_a_number));
    EXPECT_FAILS(pool.call(ctx, throw_a_number), Errc::panicked);
  });
  EXPECT_THAT(log, AllOf(HasSubstr("failed: no room"), testing::ContainsRegex(": int\n    [^\n]*throw_a_number")));
  EXPECT_OK(pool.call(ctx, [] {}));
  EXPECT_THAT(pool.stats(), testing::FieldsAre(0, 0, 1, 1, 2));
  EXPECT_EQ(stats().panics, 2);
}

GO_TEST(WorkerPool, ACallLeavesTheQueueOrWaitsForItsJob) {
  const CancelContext gate = ctx.with_cancel();
  WorkerPool pool({.workers = 1, .queue = 1});
  EXPECT_OK(pool.submit(ctx, [&] { gate.wait(); }));
  EXPECT_FAILS(pool.call(ctx.with_timeout(1ms), [] { ADD_FAILURE(); }), Errc::deadline_exceeded);
  EXPECT_OK(pool.try_submit([] {}));
  gate.cancel();

  const CancelContext patience = ctx.with_cancel();
  const auto stubborn = [&] {
    patience.cancel();
    sleep(2ms);
    return 5;
  };
  EXPECT_EQ(pool.call(patience, stubborn), 5);
}

GO_TEST(WorkerPool, ASubmittedJobKeepsTheValuesOfItsContextAndOutlivesIt) {
  static const Key<int> ticket{"ticket"};
  const CancelContext request = ctx.with_value(ticket, 7).with_cancel();
  int seen = 0;
  {
    WorkerPool pool;
    EXPECT_OK(pool.submit(request, [&](const Context& own) {
      request.wait();
      if (!own.done()) seen = *own.value(ticket);
    }));
    request.cancel();
  }
  EXPECT_EQ(seen, 7);
}

GO_TEST(WorkerPool, StopRefusesThoseWhoWaitAndEndsTheJobsAtItsDeadline) {
  WorkerPool pool({.workers = 1, .queue = 1});
  const auto until_told = [](const Context& own) { own.wait(); };
  for (int i = 0; i < 2; ++i) EXPECT_OK(pool.submit(ctx, until_told));
  const std::jthread latecomer([&] { EXPECT_FAILS(pool.submit(ctx, until_told), Errc::closed); });
  EXPECT_FAILS(pool.stop(ctx.with_timeout(2ms)), Errc::deadline_exceeded);
  EXPECT_EQ(pool.stats().succeeded, 2);
}

}  // namespace
}  // namespace test
