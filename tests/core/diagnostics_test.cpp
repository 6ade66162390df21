#include <csignal>

#include "support/hazards.hpp"
#include "support/process.hpp"

namespace test {
namespace {

using testing::ContainsRegex;

[[gnu::noinline]] void throw_from_here() {
  throw std::runtime_error("boom");
}

[[gnu::noinline]] void wait_right_here(const Context& ctx) {
  ctx.wait();
  asm volatile("");  // not a tail call
}

[[gnu::noinline]] void block_right_here(ThreadGate& gate) {
  gate.pass();
  asm volatile("");
}

TEST(Diagnostics, AFatalPanicShowsTheThrowAndDoesNotUnwind) {
  const auto panics = [](const Context& ctx) {
    WaitGroup waits_for_ever;
    waits_for_ever.go([&] { ctx.wait(); });
    throw_from_here();
  };
  EXPECT_EXIT(run(panics), testing::KilledBySignal(SIGABRT),
              "boom\n    [^\n]*throw_from_here[^\n]*diagnostics_test.cpp:[0-9]+");
}

GO_TEST(Diagnostics, ARecoveredPanicShowsTheThrowEvenFromAnExtraThread) {
  const auto log_of = [](detail::FunctionRef<void()> fn) {
    return stderr_of([&] { EXPECT_FAILS(detail::recover(fn, [] { return "a test"; }), Errc::panicked); });
  };
  const auto parks_while_unwinding = [] {
    const Defer move(change_threads);
    throw_from_here();
  };
  EXPECT_THAT(log_of(parks_while_unwinding), ContainsRegex("boom\n    [^\n]*throw_from_here"));
  EXPECT_THAT(log_of([] { blocking(throw_from_here); }), ContainsRegex("boom\n    [^\n]*throw_from_here"));
}

GO_TEST(Diagnostics, TheDumpGroupsGoroutinesThatAreAlike) {
  const CancelContext gate = ctx.with_cancel();
  WaitGroup group;
  for (int i = 0; i < 1000; ++i) group.go([&] { wait_right_here(gate); });
  group.go([&] { std::ignore = sleep(gate, 1h); });
  wait_until_others_park();
  const std::string dump = dump_goroutines();
  gate.cancel();
  EXPECT_THAT(dump, StartsWith("goroutines: 1002\n\n1000 goroutines ("));
  EXPECT_THAT(
      dump,
      ContainsRegex("\\[context\\], age [^\n]*s, started at [^\n]*diagnostics_test.cpp:[0-9]+\n[^[]*wait_right_here"));
  EXPECT_THAT(dump, ContainsRegex("\ngoroutine [0-9]+ \\[sleep\\]"));
}

GO_TEST(Diagnostics, TheDumpNamesTheLineThatMadeAPoolByWayOfTheStandardLibrary) {
  const auto pool = std::make_shared<WorkerPool>();
  const std::string place = fmt::format("diagnostics_test.cpp:{}\n", __LINE__ - 1);
  const Chan<bool> begun;
  const Chan<bool> release;
  const Defer finish([&] { release.close(); });
  ASSERT_TRUE(pool->submit(ctx, [=] {
    begun.close();
    std::ignore = release.recv();
  }));
  std::ignore = begun.recv();
  EXPECT_THAT(dump_goroutines(), ContainsRegex("started at [^\n]*" + place));
}

GO_TEST(Diagnostics, TheDumpShowsAGoroutineThatBlocksItsThread) {
  ThreadGate gate;
#ifdef DUNLIN_TSAN
  const char* entry = "\\[blocking its thread\\]";
#else
  const char* entry = "\\[blocking its thread\\][^[]*block_right_here";
#endif
  stderr_of([&] {
    WaitGroup group;
    const Defer release([&] { gate.open(); });
    group.go([&] { block_right_here(gate); });
    wait_until([&] { return testing::Value(dump_goroutines(), ContainsRegex(entry)); });
  });
}

GO_TEST(Diagnostics, ADumpMayRaceEverything) {
  std::atomic<bool> stop = false;
  WaitGroup group;
  for (int i = 0; i < 50; ++i) {
    group.go([&] {
      while (!stop) WaitGroup().go([] { sleep(20us); });
    });
  }
  for (int i = 0; i < scaled(200); ++i) EXPECT_THAT(dump_goroutines(), StartsWith("goroutines: "));
  stop = true;
}

TEST(LogUnit, AProgramsEntryIsOneLineWithoutAPrefix) {
  EXPECT_EQ(stderr_of([] { write_log("from {}", "a\nb"); }), "from a\\x0ab\n");
}

}  // namespace
}  // namespace test
