#include <thread>

#include "support/go_test.hpp"

namespace test {
namespace {

GO_TEST(Mutex, AWaitEndsWithItsContext) {
  Mutex mutex;
  mutex.lock();
  EXPECT_FALSE(mutex.try_lock());
  EXPECT_FAILS(mutex.lock(ctx.with_timeout(1ms)), Errc::deadline_exceeded);
  mutex.unlock();
  EXPECT_OK(mutex.lock(ctx));
  mutex.unlock();
  EXPECT_THROW(mutex.unlock(), std::logic_error);
}

GO_TEST(Mutex, AGreedyHolderDoesNotStarveAWaiter) {
  Mutex mutex;
  bool served = false;
  std::unique_lock lock(mutex);
  WaitGroup group;
  group.go([&] {
    const std::scoped_lock turn(mutex);
    served = true;
  });
  while (!served) {
    sleep(100us);
    lock.unlock();
    lock.lock();
  }
  lock.unlock();
}

template <class Lock>
void destroy_right_after_unlocking() {
  for (int i = 0; i < scaled(5000); ++i) {
    const auto lock = std::make_unique<Lock>();
    lock->lock();
    go([borrowed = lock.get()] { borrowed->unlock(); });
    // On a slow machine the time is up before the call even looks at the lock, so each try has longer.
    for (auto patience = 1us * (1 + i % 20); !lock->lock(Context().with_timeout(patience)); ++patience) yield();
    lock->unlock();
  }
}

GO_TEST(Mutex, ItsLastUserMayDestroyIt) {
  destroy_right_after_unlocking<Mutex>();
  destroy_right_after_unlocking<RWMutex>();
}

GO_TEST(RWMutex, ReadersShareItAndAWaitingWriterHoldsBackNewOnes) {
  RWMutex mutex;
  std::shared_lock first(mutex);
  EXPECT_TRUE(std::shared_lock(mutex, std::try_to_lock).owns_lock());
  const CancelContext patience = ctx.with_cancel();
  WaitGroup group;
  group.go([&] { EXPECT_FAILS(mutex.lock(patience), Errc::canceled); });
  wait_until_others_park();
  EXPECT_FALSE(mutex.try_lock_shared());
  group.go([&] { const std::shared_lock late(mutex); });
  wait_until_others_park();
  patience.cancel();  // which lets the reader behind it in
  group.wait();
  first.unlock();
  EXPECT_THROW(mutex.unlock_shared(), std::logic_error);
}

GO_TEST(Semaphore, ALargeRequestIsNotOvertaken) {
  Semaphore semaphore(10);
  const Chan<std::size_t> order(2);
  semaphore.acquire(8);
  WaitGroup group;
  for (const std::size_t weight : {10U, 1U}) {
    group.go([&, weight] {
      semaphore.acquire(weight);
      order.send(weight);
      semaphore.release(weight);
    });
    wait_until_others_park();
  }
  EXPECT_FALSE(semaphore.try_acquire());
  semaphore.release(8);
  EXPECT_EQ(order.recv(), 10);
  EXPECT_FAILS(semaphore.acquire(ctx, 11), Errc::too_large);
  EXPECT_THROW(semaphore.acquire(11), std::logic_error);
}

GO_TEST(Cond, NotifiesOneOrAllAndAlwaysLocksAgain) {
  Mutex mutex;
  Cond cond;
  int woken = 0;
  WaitGroup group;
  for (int i = 0; i < 4; ++i) {
    group.go([&] {
      std::unique_lock lock(mutex);
      cond.wait(lock);
      ++woken;
    });
  }
  wait_until_others_park();
  cond.notify_one();
  wait_until_others_park();
  std::unique_lock lock(mutex);
  EXPECT_EQ(woken, 1);
  cond.notify_all();
  EXPECT_FAILS(cond.wait(ctx.with_timeout(1ms), lock, [] { return false; }), Errc::deadline_exceeded);
  EXPECT_TRUE(lock.owns_lock());
  lock.unlock();
  group.wait();
  EXPECT_EQ(woken, 4);
}

GO_TEST(Once, OthersWaitForTheFirstCallWhichMayPark) {
  Once once;
  int calls = 0;
  WaitGroup group;
  for (int i = 0; i < 20; ++i) {
    group.go([&] {
      once.call([&] {
        sleep(1ms);
        ++calls;
      });
      EXPECT_EQ(calls, 1);
    });
  }
  Once failing;
  EXPECT_THROW(failing.call([] { throw std::out_of_range("boom"); }), std::out_of_range);
  failing.call([] { ADD_FAILURE(); });
}

TEST(LocksUnit, WorkOnPlainThreadsWithNoRuntime) {
  Mutex mutex;
  Cond cond;
  int turn = 0;
  const auto play = [&](int side) {
    for (int i = 0; i < 500; ++i) {
      std::unique_lock lock(mutex);
      cond.wait(lock, [&] { return turn % 2 == side; });
      ++turn;
      cond.notify_one();
    }
  };
  std::jthread other(play, 1);
  play(0);
  other.join();
  EXPECT_EQ(turn, 1000);
  Ticker(1ms).wait();
  RateLimiter({.per_second = 1000}).acquire();
}

}  // namespace
}  // namespace test
