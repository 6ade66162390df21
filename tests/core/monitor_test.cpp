#include <csignal>
#include <cstdio>
#include <fstream>

#include "support/hazards.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

[[gnu::noinline]] void compute_until(const std::atomic<bool>& stop) {
  while (!stop.load(std::memory_order_relaxed)) {
  }
}

/// Runs `step` over and over in more goroutines than there are Ps, until each has lost its P a few times.
template <class Step>
void under_constant_preemption(Step step) {
  const std::size_t count = stats().procs + 3;
#ifdef DUNLIN_TSAN
  const std::uint64_t enough = 3;  // no thread is suspended, so each goroutine loses a P only once
#else
  const std::uint64_t enough = 3 * count;
#endif
  std::atomic<bool> stop = false;
  WaitGroup group;
  const Defer end([&] { stop = true; });
  for (std::size_t i = 0; i < count; ++i) {
    group.go([&] {
      while (!stop.load(std::memory_order_relaxed)) step();
    });
  }
  wait_until([&] { return stats().preemptions + stats().handoffs >= enough; });
}

GO_TEST(Monitor, BlockedThreadsLoseTheirProcessorsAndLaterRetire) {
  const std::size_t count = stats().procs + 8;
  ConnPair pair = connect_pair(ctx);
  ThreadGate gate;
  stderr_of([&] {
    WaitGroup group;
    group.go([&] { EXPECT_EQ(read_some(ctx, pair.server), "armed before"); });
    wait_until_others_park();
    for (std::size_t i = 0; i < count; ++i) {
      group.go([&] {
        const pid_t thread = gettid();
        gate.pass();
        ctx.with_cancel().cancel();  // a runtime call that does not park
        EXPECT_EQ(gettid(), thread);
      });
    }
    gate.await_arrivals(count);
    EXPECT_OK(pair.client.write(ctx, "armed before"));
    gate.open();
  });
  EXPECT_GE(stats().handoffs, 8);

  // The thread that began this wait may be among those that retire.
  EXPECT_FAILS(read_some(ctx.with_timeout(1ms), pair.server), Errc::deadline_exceeded);
  wait_until([] { return stats().threads == stats().procs + 1; });
  EXPECT_OK(pair.client.write(ctx, "after"));
  EXPECT_EQ(read_some(ctx, pair.server), "after");
}

GO_TEST(Monitor, StallsAreReportedWithTheirSpawnSiteAtALimitedRate) {
  ThreadGate gate;
  const TimePoint start = now();
  const std::string log = stderr_with_stalls_of([&] {
    WaitGroup group;
    for (std::size_t i = 0; i < stats().procs + 20; ++i) group.go([&] { gate.pass(); });
    wait_until([] { return lseek(STDERR_FILENO, 0, SEEK_CUR) > 0; });
    gate.open();
  });
  EXPECT_THAT(log,
              AllOf(HasSubstr("monitor_test.cpp:"), HasSubstr("blocked its thread"), HasSubstr("waits for a lock")));
  std::ptrdiff_t reports = 0;
  for (std::size_t at = 0; (at = log.find("blocked its thread", at + 1)) != std::string::npos;) ++reports;
  EXPECT_LE(reports, 1 + (now() - start) / 1s);
}

GO_TEST(Monitor, GoroutinesThatNeverCallTheRuntimeAllMakeProgress) {
  const std::size_t count = stats().procs + 4;
  ConnPair pair = connect_pair(ctx);
  std::atomic<std::size_t> started = 0;
  std::atomic<bool> stop = false;
  WaitGroup group;
  for (std::size_t i = 0; i < count; ++i) {
    group.go([&] {
      ++started;
      compute_until(stop);
    });
  }
  wait_until([&] { return started == count; });
  EXPECT_OK(pair.client.write(ctx, "ping"));
  EXPECT_EQ(read_some(ctx, pair.server), "ping");
  stop = true;
}

GO_TEST(Monitor, NoWayOfHoldingAThreadStarvesTheTimers) {
  const std::array<void (*)(), 3> offences = {
      [] {
        const ThreadPin pin;
        yield();
      },
      [] { usleep(1); },
      [] { (usleep(3000), Context().with_cancel().cancel()); },
  };
  stderr_of([&] {
    for (const auto offence : offences) {
      std::atomic<bool> stop = false;
      WaitGroup group;
      for (int i = 0; i < 40; ++i) {
        group.go([&] {
          while (!stop) offence();
        });
      }
      for (int i = 0; i < 3; ++i) sleep(2ms);
      stop = true;
    }
  });
}

GO_TEST(Monitor, TrafficOnItsOldRingDoesNotCutAStalledThreadsSleepShort) {
  std::vector<ConnPair> pairs(300);
  for (ConnPair& pair : pairs) pair = connect_pair(ctx);
  stderr_of([&] {
    WaitGroup group;
    const CancelContext armed = ctx.with_cancel();
    group.go([&] {
      const ThreadPin pin;
      for (ConnPair& pair : pairs) EXPECT_FALSE(read_some(ctx.with_timeout(50us), pair.server));
      armed.cancel();
      EXPECT_EQ(usleep(400'000), 0);
    });
    armed.wait();
    for (ConnPair& pair : pairs) {
      must(pair.client.write(ctx, "x"));
      sleep(1ms);
    }
  });
}

GO_TEST(Monitor, PreemptionKeepsToTheThreadCap, .procs = 1, .max_threads = 3) {
  stderr_of([&] {
    WaitGroup group;
    for (int i = 0; i < 8; ++i) {
      group.go([] {
        for (const TimePoint end = now() + 25ms; now() < end;) Context().with_cancel().cancel();
        EXPECT_LE(stats().threads, 3);
      });
    }
  });
}

GO_TEST(Monitor, APreemptedGoroutineRunsEvenIfOtherWorkNeverEnds) {
  std::atomic<bool> stop = false;
  WaitGroup group;
  for (int i = 0; i < 30; ++i) {
    group.go([&] {
      while (!stop) yield();
    });
  }
  while (stats().preemptions < 3) ctx.with_cancel().cancel();
  stop = true;
}

#ifndef DUNLIN_TSAN
GO_TEST(Monitor, ThreadsBeyondTheProcessorsAreSuspended) {
  const std::size_t count = stats().procs + 4;
  std::atomic<bool> stop = false;
  WaitGroup group;
  const Defer end([&] { stop = true; });
  for (std::size_t i = 0; i < count; ++i) group.go([&] { compute_until(stop); });
  wait_until([] {
    return testing::Value(dump_goroutines(), testing::ContainsRegex("\\[preempted\\][^\n]*\n[^[]*compute_until"));
  });
}
#endif

GO_TEST(Monitor, MallocIsSafeUnderPreemption) {
  under_constant_preemption([] {
    const std::vector<int> block(2000, 1);
    ASSERT_EQ(std::ranges::count(block, 1), 2000);
  });
}

GO_TEST(Monitor, AStdMutexIsSafeUnderPreemption) {
  std::mutex mutex;
  std::uint64_t guarded = 0;
  std::atomic<std::uint64_t> expected = 0;
  stderr_of([&] {
    under_constant_preemption([&] {
      const std::scoped_lock lock(mutex);
      for (int i = 0; i < 100'000; ++i) asm volatile("" : "+m"(++guarded));
      expected += 100'000;
    });
  });
  EXPECT_EQ(guarded, expected);
}

GO_TEST(Monitor, StdioIsSafeUnderPreemption) {
  const TempFolder folder;
  std::FILE* stream = std::fopen((folder / "lines").c_str(), "we");
  std::atomic<std::size_t> written = 0;
  stderr_of([&] {
    under_constant_preemption([&] {
      std::ignore = std::fprintf(stream, "%.200f\n", 0.5);
      ++written;
    });
  });
  EXPECT_EQ(std::fclose(stream), 0);
  std::ifstream lines(folder / "lines");
  for (std::string line; std::getline(lines, line); --written) ASSERT_EQ(line, fmt::format("{:.200f}", 0.5));
  EXPECT_EQ(written, 0);
}

GO_TEST(Monitor, ExceptionsAreSafeUnderPreemption) {
  under_constant_preemption([] {
    const std::string own = std::to_string(gettid());
    try {
      throw std::runtime_error(own);
    } catch (const std::runtime_error& error) {
      ASSERT_EQ(error.what(), own);
    }
  });
}

GO_TEST(Monitor, FloatingPointIsSafeUnderPreemption) {
  const auto harmonic = [] {
    double sum = 0;
    const volatile int terms = 1'000'000;
    for (int i = 1; i <= terms; ++i) sum += 1.0 / i;
    return sum;
  };
  const double expected = harmonic();
  under_constant_preemption([&] { ASSERT_EQ(harmonic(), expected); });
}

GO_TEST(Monitor, PreemptionNeverCutsASleepShort) {
  constexpr int goroutines = 10;
  std::atomic<int> interrupted = 0;
  stderr_of([&] {
    WaitGroup group;
    for (int id = 0; id < goroutines; ++id) {
      group.go([&] {
        for (int i = 0; i < scaled(10'000) / goroutines; ++i) {
          for (const TimePoint end = now() + (i % 250 == 0 ? 25ms : 60us); now() < end;) {
          }
          if (usleep(50) != 0) ++interrupted;
        }
      });
    }
  });
  EXPECT_EQ(interrupted, 0);
  EXPECT_GT(stats().preemptions + stats().handoffs, 0);
}

GO_TEST(Monitor, TheApplicationsOwnSigurgHandlerStillRuns) {
  static std::atomic<int> calls;
  calls = 0;
  const auto previous = std::signal(SIGURG, [](int /*signal*/) { ++calls; });
  under_constant_preemption([] {});
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(std::raise(SIGURG), 0);
  EXPECT_EQ(calls, 1);
  std::ignore = std::signal(SIGURG, previous);
}

TEST(Monitor, AtTheThreadCapItSaysSoAndCooperates) {
  const std::string log = stderr_of([] {
    run({.procs = 1, .max_threads = 1}, [] {
      wait_until([] {
        usleep(5000);
        return lseek(STDERR_FILENO, 0, SEEK_CUR) > 0;
      });
      EXPECT_EQ(stats().threads, 1);
    });
  });
  EXPECT_THAT(log, HasSubstr("max_threads"));
}

TEST(Monitor, ARuntimeEndsWhileGoroutinesSpinAndBlock) {
  const auto leave_them_behind = [] {
    static const std::atomic<bool> never = false;
    _exit(run({.exit_grace = 50ms}, [] {
      for (int i = 0; i < 10; ++i) go([] { compute_until(never); });
      go(pause);
    }));
  };
  EXPECT_EXIT(leave_them_behind(), testing::ExitedWithCode(0), "abandoning 10 goroutines");
}

/// How often the monitor's thread has gone to sleep.
long monitor_naps() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    std::string word;
    if (!(status >> word >> word) || word != "dunlin-monitor") continue;
    while (status >> word && word != "voluntary_ctxt_switches:") {
    }
    long count = 0;
    status >> count;
    return count;
  }
  return -1;
}

GO_TEST(Monitor, SleepsDeeplyWhileTheProcessIsIdle) {
  wait_until([] { return monitor_naps() > 0; });
  const long before = monitor_naps();
  EXPECT_FALSE(spins_while_idle());
  EXPECT_LT(monitor_naps() - before, 100);  // it would be 400
}

}  // namespace
}  // namespace test
