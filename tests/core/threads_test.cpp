#include <unwind.h>

#include <thread>

#include "support/hazards.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

// `./dev check lto shared` runs these where the compiler sees the most, and where thread-locals cost the most.

DUNLIN_THREAD_LOCAL(on_this_thread, int);

GO_TEST(Threads, TheRuntimeFindsItselfAfterAMove) {
  static const Local<int> mine;
  WaitGroup group;
  for (int id = 1; id <= 10; ++id) {
    group.go([id] {
      *mine = id;
      for (int i = 0; i < 20; ++i) {
        change_threads();
        ASSERT_EQ(*mine, id);
        sleep(1us);
      }
    });
  }
}

GO_TEST(Threads, ErrorsComeFromTheErrnoOfTheRightThread) {
  for (int i = 0; i < 20; ++i) {
    EXPECT_FAILS(net::wait_readable(ctx, -1), std::errc::bad_file_descriptor);
    change_threads();
    EXPECT_FAILS(file::stat(ctx, "/dev/null/below"), std::errc::not_a_directory);
    change_threads();
    EXPECT_FAILS(net::dial(ctx, "unix:/dev/null-is-no-socket"), std::errc::no_such_file_or_directory);
  }
}

GO_TEST(Threads, ErrnoFollowsTheGoroutineWithinOneFunction) {
  for (int i = 0; i < 20; ++i) {
    const int* const before = &errno;
    EXPECT_THROW(std::ignore = std::stoul(std::string(30, '9')), std::out_of_range);  // it is inline, and reads errno
    change_threads();
    EXPECT_NE(&errno, before);
  }
}

GO_TEST(Threads, ExceptionStateMovesWithTheGoroutine) {
  try {
    const Defer while_unwinding([] {
      change_threads();
      EXPECT_EQ(std::uncaught_exceptions(), 1);
    });
    throw std::out_of_range("mine");
  } catch (...) {
    change_threads();
    EXPECT_EQ(std::uncaught_exceptions(), 0);
    EXPECT_THROW(throw, std::out_of_range);
  }
}

GO_TEST(Threads, ABacktraceEndsAtTheGoroutinesEntry) {
  change_threads();
  int frames = 0;
  const auto count = [](_Unwind_Context* /*frame*/, void* total) {
    return ++*static_cast<int*>(total) < 100 ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  EXPECT_EQ(_Unwind_Backtrace(count, &frames), _URC_END_OF_STACK);
  EXPECT_GT(frames, 2);
}

GO_TEST(Threads, APinKeepsAThreadAndItsStateToOneGoroutine) {
  WaitGroup group;
  for (int id = 1; id <= 10; ++id) {
    group.go([&ctx, id] {
      const ThreadPin pin;
      {
        const ThreadPin nested;
      }
      const pid_t thread = gettid();
      on_this_thread.value = id;
      auto [client, server] = connect_pair(ctx);
      for (int i = 0; i < 20; ++i) {
        yield();
        sleep(10us);
        must(client.write(ctx, "x"));
        must(read_some(ctx, server));
        ASSERT_EQ(gettid(), thread);
        ASSERT_EQ(on_this_thread.value, id);
      }
    });
  }
}

GO_TEST(Local, StartsFreshAndIsDestroyedWithItsGoroutine) {
  const Local<std::shared_ptr<int>> local;
  const auto shared = std::make_shared<int>();
  for (int i = 0; i < 100; ++i) {
    WaitGroup().go([&] {
      EXPECT_EQ(*local, nullptr);
      *local = shared;
    });
    ASSERT_EQ(shared.use_count(), 1);
  }
  go([&] { *local = shared; });
  std::jthread([&] { *local = shared; }).join();
  wait_until([&] { return stats().goroutines == 1 && shared.use_count() == 1; });
}

}  // namespace
}  // namespace test
