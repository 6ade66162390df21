#include <thread>

#include "diag/own_thread.hpp"
#include "sched/spawn.hpp"
#include "support/process.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

TEST(RunTest, ALeakIsReportedWithItsSpawnSite) {
  const TestOptions options{.runtime = {.exit_grace = 20ms}};
  EXPECT_THAT(message_of(run_test(options, [] { go([] { sleep(1h); }); })),
              AllOf(HasSubstr("leaked"), HasSubstr("run_test_test.cpp:")));
  EXPECT_OK(run_test([](const Context& ctx) { go([ctx] { ctx.wait(); }); }));
}

TEST(RunTest, ADeadlockIsReportedWithADump) {
  for (const bool fake_clock : {false, true}) {
    const Result<> result = run_test({.fake_clock = fake_clock, .deadlock_after = 1ms}, [] { Chan<int>().recv(); });
    EXPECT_THAT(message_of(result), AllOf(HasSubstr("deadlock"), HasSubstr("[channel receive]")));
  }
  EXPECT_OK(run_test({.deadlock_after = 1ms}, [] { sleep(300ms); }));
}

TEST(RunTest, ASlowDumpIsNoDeadlock) {
  EXPECT_OK(run_test({.deadlock_after = 1ms}, [] {
    detail::on_own_thread(*detail::current_scheduler(), [] { std::this_thread::sleep_for(300ms); });
  }));
}

TEST(RunTest, FailsWithTheBodyOrAtTheTimeout) {
  EXPECT_FAILS(run_test([] { return fail(Errc::full); }), Errc::full);
  stderr_of([] { EXPECT_FAILS(run_test([] { throw 1; }), Errc::panicked); });
  EXPECT_THAT(message_of(run_test({.timeout = 1ms}, [] { sleep(1h); })), HasSubstr("ran out of time"));
}

DUNLIN_TEST(FakeClock, JumpsToEachDeadlineInTurn, .fake_clock = true) {
  const TimePoint start = now();
  WaitGroup group;
  for (int hours = 1; hours <= 24; ++hours) {
    group.go([&, hours] {
      EXPECT_FAILS(Chan<int>().recv(ctx.with_timeout(1h * hours)), Errc::deadline_exceeded);
      EXPECT_EQ(now() - start, 1h * hours);
    });
  }
}

DUNLIN_TEST(FakeClock, StandsStillForSocketsBlockingCallsAndStalls, .fake_clock = true) {
  const TimePoint start = now();
  const Context limited = ctx.with_timeout(1s);
  ConnPair pair = connect_pair(limited);
  WaitGroup group;
  group.go([&] {
    for (int i = 0; i < 200; ++i) must(pair.server.write(limited, must(read_some(limited, pair.server))));
  });
  blocking([] { usleep(5000); });
  usleep(5000);
  for (int i = 0; i < 200; ++i) {
    must(pair.client.write(limited, "ping"));
    must(read_some(limited, pair.client));
  }
  EXPECT_EQ(now(), start);
}

}  // namespace
}  // namespace test
