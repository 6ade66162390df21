#include <csignal>
#include <cstdlib>

#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {
namespace {

TEST(Run, TheExitStatusComesFromTheFunction) {
  EXPECT_EQ(run([] {}), 0);
  EXPECT_EQ(run([] { return 7; }), 7);
  EXPECT_EQ(run([](const Context& ctx) { return ctx.check(); }), 0);
  const auto failing = []() -> Result<> { return fail(Errc::full, "no room"); };
  EXPECT_EQ(stderr_of([&] { EXPECT_EQ(run(failing), 1); }), "dunlin: no room\n");
}

TEST(Run, TheContextEndsWhenTheFunctionReturns) {
  bool cleaned_up = false;
  run({.exit_grace = 1min}, [&](const Context& ctx) {
    go([&cleaned_up, ctx] {
      ctx.wait();
      cleaned_up = true;
    });
  });
  EXPECT_TRUE(cleaned_up);
}

TEST(Run, TheContextEndsOnASignal) {
  for (const int signal : {SIGINT, SIGTERM}) {
    run([&](const Context& ctx) {
      kill(getpid(), signal);
      ctx.wait();
      EXPECT_THAT(message_of(ctx.cause()), StartsWith("received SIG"));
    });
  }
}

TEST(Run, ASecondSignalEndsTheProcess) {
  const auto stubborn = [](const Context& ctx) {
    kill(getpid(), SIGTERM);
    ctx.wait();
    kill(getpid(), SIGTERM);
    sleep(1h);
  };
  EXPECT_EXIT(run(stubborn), testing::KilledBySignal(SIGTERM), "");
}

TEST(Run, StragglersAreNamedAndAbandoned) {
  const std::string log = stderr_of([] {
    run({.exit_grace = 1ms}, [] {
      for (int i = 0; i < 3; ++i) go([] { sleep(1h); });
    });
  });
  EXPECT_THAT(log, AllOf(HasSubstr("abandoning 3 goroutines"), HasSubstr("run_test.cpp:")));
  EXPECT_EQ(run([] { sleep(1ms); }), 0);
}

TEST(Run, APanicInABareGoroutineAborts) {
  const auto panics = [] { WaitGroup().go([] { throw std::runtime_error("boom"); }); };
  EXPECT_EXIT(run([&] { panics(), sleep(1h); }), testing::KilledBySignal(SIGABRT),
              "panic in goroutine [0-9]+, started at .*run_test.cpp:[0-9]+: std::runtime_error: boom");
}

TEST(Run, OnPanicKeepsTheProcessAlive) {
  std::string report;
  WaitGroup reported;
  reported.add();
  const auto on_panic = [&](const Panic& panic) {
    report = panic.report;
    reported.done();
  };
  run({.on_panic = on_panic}, [&] {
    go([] { throw 42; });
    reported.wait();
    EXPECT_EQ(stats().panics, 1);
  });
  EXPECT_THAT(report, HasSubstr(": int"));
}

TEST(RunUnit, LoggingToAPipeThatNobodyReadsIsSurvived) {
  const auto log_into_the_void = [] {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || close(ends[0]) != 0 || dup2(ends[1], STDERR_FILENO) < 0) std::abort();
    _exit(run([]() -> Result<> { return fail(Errc::full); }));
  };
  EXPECT_EXIT(log_into_the_void(), testing::ExitedWithCode(1), "");
}

TEST(Run, GoNeedsARuntime) {
  EXPECT_THROW(go([] {}), std::logic_error);
}

TEST(RunUnit, BadOptionsAreNamed) {
  const auto complaint = [](const Options& options) { return stderr_of([&] { EXPECT_EQ(run(options, [] {}), 1); }); };
  EXPECT_THAT(complaint({.procs = 5000}), HasSubstr("procs is 5000"));
  EXPECT_THAT(complaint({.stack_size = 100}), HasSubstr("stack_size is 100 bytes"));
  EXPECT_THROW(Runtime({.stack_size = 100}), std::system_error);
}

// NOLINTBEGIN(concurrency-mt-unsafe): each runs in a process of its own, which has one thread yet
TEST(RunUnit, TheEnvironmentSuppliesDefaultsAndOptionsOverrideIt) {
  SKIP_WITHOUT_IO_URING();
  const auto run_with = [](const char* procs, const char* poller, const Options& options) {
    setenv("DUNLIN_PROCS", procs, 1);
    setenv("DUNLIN_POLLER", poller, 1);
    std::exit(run(options, [] { fmt::print(stderr, "{} on {}", stats().procs, to_string(stats().poller)); }));
  };
  EXPECT_EXIT(run_with("3", "epoll", {}), testing::ExitedWithCode(0), "3 on epoll");
  EXPECT_EXIT(run_with("3", "epoll", {.procs = 2, .poller = Poller::io_uring}), testing::ExitedWithCode(0),
              "2 on io_uring");
  EXPECT_EXIT(run_with("many", "", {}), testing::ExitedWithCode(1), "DUNLIN_PROCS: \"many\"");
  EXPECT_EXIT(run_with("", "kqueue", {}), testing::ExitedWithCode(1), "DUNLIN_POLLER: \"kqueue\"");
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(Runtime, BlockOnReturnsOrThrowsWhatTheFunctionDid) {
  Runtime runtime;
  EXPECT_EQ(*runtime.block_on([] { return std::make_unique<int>(5); }), 5);
  EXPECT_THROW(runtime.block_on([] { throw std::out_of_range("boom"); }), std::out_of_range);
}

TEST(Runtime, TwoCanWaitOnEachOther) {
  Runtime first;
  Runtime second;
  EXPECT_EQ(first.block_on([&] { return second.block_on([] { return 1; }) + 1; }), 2);
}

}  // namespace
}  // namespace test
