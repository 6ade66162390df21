#include <thread>

#include "support/go_test.hpp"

namespace test {
namespace {

GO_TEST(WaitGroup, WakesEveryWaiterAtZeroAndCanBeUsedAgain) {
  WaitGroup gate;
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> through = 0;
    gate.add(2);
    WaitGroup waiters;
    for (int i = 0; i < 10; ++i) {
      waiters.go([&] {
        gate.wait();
        ++through;
      });
    }
    gate.done();
    wait_until_others_park();
    EXPECT_EQ(through, 0);
    gate.done();
    waiters.wait();
    EXPECT_EQ(through, 10);
  }
}

GO_TEST(WaitGroup, AContextEndsTheWaitAndNotTheWork) {
  WaitGroup group;
  group.add();
  EXPECT_FAILS(group.wait(ctx.with_timeout(1ms)), Errc::deadline_exceeded);
  group.done();
  EXPECT_OK(group.wait(ctx));
}

GO_TEST(WaitGroup, CapturesAreGoneBeforeTheWaitEnds) {
  const auto shared = std::make_shared<int>();
  for (int round = 0; round < scaled(5000); ++round) {
    WaitGroup().go([shared] {});
    ASSERT_EQ(shared.use_count(), 1);
  }
}

GO_TEST(WaitGroup, TooManyDonesPanic) {
  WaitGroup group;
  EXPECT_THROW(group.done(), std::logic_error);
  EXPECT_OK(group.wait(ctx));
}

TEST(WaitGroup, APlainThreadCanWait) {
  const Runtime runtime;
  bool finished = false;
  WaitGroup group;
  group.go([&] {
    sleep(1ms);
    finished = true;
  });
  group.wait();
  EXPECT_TRUE(finished);
}

}  // namespace
}  // namespace test
