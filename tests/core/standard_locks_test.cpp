// tests/programs/test_ordinary.py has more, from outside and with thread-locals.
#include <threads.h>

#include <latch>
#include <shared_mutex>
#include <thread>

#include "base/tls_layout.hpp"
#include "support/hazards.hpp"
#include "support/process.hpp"

namespace test {
namespace {

/// Whether the caller is still on its thread after another goroutine has done all it can to take that.
bool keeps_its_thread() {
  const pid_t thread = gettid();
  std::atomic<bool> was_shared = false;
  for (int i = 0; i < 5; ++i) {
    WaitGroup().go([&] {
      if (gettid() == thread) was_shared = true;
    });
    sleep(10us);
  }
  return !was_shared && gettid() == thread;
}

GO_TEST(StandardLocks, EachWayOfLockingKeepsTheThreadUntilTheUnlock) {
  const auto check = [](auto&& lock) {
    EXPECT_TRUE(lock.owns_lock());
    EXPECT_TRUE(keeps_its_thread());
    lock.unlock();
    change_threads();
  };
  std::recursive_mutex recursive;
  std::timed_mutex timed;
  std::shared_timed_mutex shared;
  const auto wall_time = std::chrono::system_clock::now() + 1h;
  check(std::unique_lock(recursive));
  check(std::unique_lock(timed, std::try_to_lock));
  check(std::unique_lock(timed, wall_time));
  check(std::unique_lock(shared));
  check(std::unique_lock(shared, std::try_to_lock));
  check(std::unique_lock(shared, wall_time));
  check(std::shared_lock(shared));
  check(std::shared_lock(shared, std::try_to_lock));
  check(std::shared_lock(shared, wall_time));
#ifndef DUNLIN_TSAN  // it knows neither these nor C's
  check(std::unique_lock(timed, 1h));
  check(std::unique_lock(shared, 1h));
  check(std::shared_lock(shared, 1h));

  mtx_t of_c;
  ASSERT_EQ(mtx_init(&of_c, mtx_plain), thrd_success);
  ASSERT_EQ(mtx_lock(&of_c), thrd_success);
  EXPECT_TRUE(keeps_its_thread());
  ASSERT_EQ(mtx_unlock(&of_c), thrd_success);
  once_flag once = ONCE_FLAG_INIT;
  call_once(&once, [] { EXPECT_TRUE(keeps_its_thread()); });
#endif
  flockfile(stdin);
  EXPECT_TRUE(keeps_its_thread());
  funlockfile(stdin);
  change_threads();
}

GO_TEST(StandardLocks, AFailedTryPinsNothing) {
  std::mutex mutex;
  const std::scoped_lock held(mutex);
  WaitGroup().go([&] {
    EXPECT_FALSE(mutex.try_lock());
    change_threads();
  });
}

GO_TEST(StandardLocks, AnInitializerThatThrowsLetsGoAndIsTriedAgain) {
  static std::atomic<int> tries;
  const auto value = [] {
    static const int once = [] {
      sleep(1ms);
      return ++tries < 3 ? throw std::runtime_error("not yet") : tries.load();
    }();
    return once;
  };
  stderr_of([&] {
    WaitGroup group;
    for (int i = 0; i < 8; ++i) {
      group.go([&] {
        try {
          EXPECT_EQ(value(), 3);
        } catch (const std::runtime_error&) {
          change_threads();
        }
      });
    }
  });
  EXPECT_EQ(tries, 3);
}

GO_TEST(StandardLocks, WaitersCannotUseUpTheThreads, .max_threads = 4) {
  constexpr int count = 20;
  const Chan<int> start;
  std::latch all_have_come(count);
  const std::string log = stderr_of([&] {
    WaitGroup group;
    for (int i = 0; i < count; ++i) {
      group.go([&] {
        std::ignore = start.recv();
        all_have_come.arrive_and_wait();
      });
    }
    wait_until_others_park();
    start.close();
  });
  EXPECT_THAT(log, HasSubstr("max_threads (4) is reached"));
}

GO_TEST(StandardLocks, WaitersInBlockingCallsLeaveAThreadForTheHolder, .max_blocking_threads = 2) {
  std::mutex mutex;
  std::atomic<int> finished = 0;
  WaitGroup group;
  {
    const std::scoped_lock lock(mutex);
    for (int i = 0; i < 5; ++i) {
      group.go([&] {
        blocking([&] { const std::scoped_lock wait(mutex); });
        ++finished;
      });
    }
    while (stats().blocking_calls < 2) sleep(1ms);
    EXPECT_EQ(blocking([&] { return finished.load(); }), 0);
  }
  group.wait();
  EXPECT_EQ(finished, 5);
}

GO_TEST(Stampede, OtherWorkGoesAheadOfThoseThatBlock, .procs = 1) {
  constexpr std::size_t count = 300;
  ThreadGate gate;
  stderr_of([&] {
    WaitGroup group;
    for (std::size_t i = 0; i < count; ++i) group.go([&] { gate.pass(); });
    yield();
    for (int i = 0; i < 3; ++i) sleep(1ms);
    EXPECT_LT(gate.arrivals(), count);
    gate.open();
  });
}

TEST(ThreadLocalsUnit, TheLibraryHasNoneThatNeedWatching) {
  for (const detail::TlsVariable& variable : detail::program_thread_locals()) ADD_FAILURE() << variable.name;
}

TEST(ThreadLocalsUnit, EachThreadMakesAndDestroysItsOwnPerThread) {
  static const auto shared = std::make_shared<int>();
  static const PerThread<std::shared_ptr<int>> copy([] { return shared; });
  std::jthread([] {
    const auto* const own = &*copy;
    std::jthread([&] {
      EXPECT_NE(&*copy, own);
      EXPECT_EQ(shared.use_count(), 3);
    }).join();
    EXPECT_EQ(&*copy, own);
  }).join();
  EXPECT_EQ(shared.use_count(), 1);
}

}  // namespace
}  // namespace test
