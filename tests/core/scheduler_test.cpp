#include <set>
#include <thread>

#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(Scheduler, RunsEveryGoroutineOnce) {
  std::vector<int> runs(scaled(50'000));  // far more than a local queue holds
  {
    WaitGroup group;
    for (int& count : runs) group.go([&count] { ++count; });
  }
  EXPECT_EQ(std::ranges::count(runs, 1), std::ssize(runs));
}

GO_TEST(Scheduler, RunsClosuresThatAreLargeOrMoveOnly) {
  std::atomic<int> sum = 0;
  {
    WaitGroup group;
    group.go([&sum, box = std::make_unique<int>(1)] { sum += *box; });
    group.go([&sum, large = std::array<int, 500>{2}] { sum += large[0]; });
  }
  EXPECT_EQ(sum, 3);
}

int count_leaves(int depth) {
  if (depth == 0) return 1;
  int left = 0;
  WaitGroup group;
  group.go([&] { left = count_leaves(depth - 1); });
  const int right = count_leaves(depth - 1);
  group.wait();
  return left + right;
}

GO_TEST(Scheduler, GoroutinesSpawnAndJoinOthers) {
  EXPECT_EQ(count_leaves(11), 1 << 11);
}

GO_TEST(Scheduler, EveryProcessorGetsWorkThatStartedOnOne) {
  // None parks, so they can meet only if each is on a P of its own.
  const std::size_t procs = stats().procs;
  for (int round = 0; round < 5; ++round) {
    std::atomic<std::size_t> arrived = 0;
    WaitGroup group;
    for (std::size_t i = 0; i < procs; ++i) {
      group.go([&] {
        ++arrived;
        while (arrived < procs) std::this_thread::yield();
      });
    }
  }
  EXPECT_EQ(stats().steals > 0, procs > 1);
}

GO_TEST(Scheduler, YieldingGoroutinesStarveNeitherTimersNorOutsiders) {
  for (const int count : {1, 20, 256, 257, scaled(3000)}) {  // 256 fill a local queue
    std::atomic<bool> stop = false;
    WaitGroup busy;
    for (int i = 0; i < count; ++i) {
      busy.go([&] {
        while (!stop) yield();
      });
    }
    for (int i = 0; i < 5; ++i) sleep(1ms);
    const std::jthread outsider([&] { go([&] { stop = true; }); });
    EXPECT_OK(busy.wait(ctx));
  }
}

GO_TEST(Scheduler, AChainOfHandOversDoesNotStarveTheQueue) {
  std::atomic<bool> stop = false;
  WaitGroup group;
  group.go([&] { stop = true; });
  // Each link takes the slot of the next to run, and inherits the time slice.
  std::function<void()> link = [&] {
    if (!stop) group.go(link);
  };
  group.go(link);
  EXPECT_OK(group.wait(ctx));
}

GO_TEST(Scheduler, SleepsLastAtLeastAsLongAsAsked) {
  WaitGroup group;
  for (int i = 0; i < 1000; ++i) {
    group.go([i] {
      for (const auto duration : {37us * (i % 100), 11us * (i % 7)}) {
        const TimePoint start = now();
        sleep(duration);
        EXPECT_GE(now() - start, duration);
      }
    });
  }
}

GO_TEST(Scheduler, AShortSleepMayFollowALongOneThatWasCutShort) {
  const CancelContext cut = ctx.with_cancel();
  go([cut] { cut.cancel(); });
  EXPECT_FAILS(sleep(cut, 1h), Errc::canceled);
  EXPECT_OK(sleep(ctx, 1ms));
}

GO_TEST(Scheduler, AnIdleRuntimeUsesNoCpu) {
  EXPECT_EQ(count_leaves(6), 64);
  EXPECT_FALSE(spins_while_idle());
}

TEST(Scheduler, NoWakeUpFromOutsideIsLost) {
  Runtime runtime;
  for (int i = 0; i < scaled(20'000); ++i) ASSERT_EQ(runtime.block_on([i] { return i; }), i);
}

}  // namespace
}  // namespace test
