#include "support/hazards.hpp"
#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(Blocking, ReturnsOrThrowsWhatTheCallDid) {
  const pid_t own_thread = gettid();
  EXPECT_NE(blocking(gettid), own_thread);
  EXPECT_EQ(*blocking([] { return std::make_unique<int>(5); }), 5);
  EXPECT_THROW(blocking([] { throw std::out_of_range("boom"); }), std::out_of_range);
  EXPECT_THROW(std::ignore = blocking(ctx, [] { throw std::out_of_range("boom"); }), std::out_of_range);

  EXPECT_EQ(blocking(ctx, [box = std::make_unique<int>(6)] { return *box; }), 6);
  EXPECT_OK(blocking(ctx, [] {}));
  const Result<int> flattened = blocking(ctx, []() -> Result<int> { return fail(Errc::full); });
  EXPECT_FAILS(flattened, Errc::full);
}

GO_TEST(Blocking, HasAFullSizeStackAndMayNest, .max_blocking_threads = 1) {
  const auto inner = [] {
    std::array<volatile char, 1 << 20> large;
    large.front() = 7;
    return static_cast<int>(large.front());
  };
  EXPECT_EQ(blocking([&] { return blocking(ctx, inner); }), 7);
}

GO_TEST(Blocking, ManyCallsRunAtOnceAndTheirThreadsRetire) {
  constexpr std::size_t count = 200;
  ThreadGate gate;
  {
    WaitGroup group;
    for (std::size_t i = 0; i < count; ++i) group.go([&] { blocking([&] { gate.pass(); }); });
    gate.await_arrivals(count);
    EXPECT_EQ(stats().blocking_threads, count);
    gate.open();
  }
  wait_until([] { return stats().blocking_threads == 0; });
  EXPECT_EQ(blocking([] { return 1; }), 1);
}

GO_TEST(Blocking, CallsQueueBehindTheCapAndCanLeaveTheQueue, .max_blocking_threads = 2) {
  ThreadGate gate;
  WaitGroup group;
  for (int i = 0; i < 10; ++i) group.go([&] { blocking([&] { gate.pass(); }); });
  gate.await_arrivals(2);
  EXPECT_FAILS(blocking(ctx.with_timeout(1ms), [] { ADD_FAILURE(); }), Errc::deadline_exceeded);
  EXPECT_EQ(gate.arrivals(), 2);
  gate.open();
  group.wait();
  EXPECT_EQ(stats().blocking_calls, 10);
}

GO_TEST(Blocking, ACallThatIsAbandonedFinishesAloneAndItsPanicIsLogged) {
  ThreadGate gate;
  const auto owned = std::make_shared<int>();
  const CancelContext patience = ctx.with_cancel();
  go([&gate, patience] {
    gate.await_arrivals(1);
    patience.cancel();
  });
  const auto stuck = [&gate](const std::shared_ptr<int>& /*kept*/) {
    gate.pass();
    throw std::runtime_error("too late");
  };
  EXPECT_FAILS(blocking(patience, std::bind_front(stuck, owned)), Errc::canceled);
  EXPECT_EQ(owned.use_count(), 2);
  const std::string log = stderr_of([&] {
    gate.open();
    wait_until([&] { return owned.use_count() == 1; });
  });
  EXPECT_THAT(log, HasSubstr("too late"));
}

GO_TEST(Blocking, ADeadlineMayRaceTheCall) {
  WaitGroup group;
  for (int id = 0; id < 8; ++id) {
    group.go([&] {
      for (int i = 0; i < scaled(2000); ++i) {
        const Result<std::string> text =
            blocking(ctx.with_timeout(1us * (i % 60)), [i] { return std::string(100, 'x') + std::to_string(i); });
        EXPECT_TRUE(text ? text->ends_with(std::to_string(i)) : text.error() == Errc::deadline_exceeded);
      }
    });
  }
}

TEST(Blocking, WhenNoThreadCanBeStartedNothingHangs) {
  const auto starved = [](const Context& ctx) {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
    pthread_setattr_default_np(&impossible);

    const bool refused = error_of(blocking(ctx, [] {})) == std::errc::resource_unavailable_try_again;
    WaitGroup group;
    for (int i = 0; i < 12; ++i) {
      group.go([] {
        const ThreadPin pin;
        for (int nap = 0; nap < 5; ++nap) sleep(1ms);
      });
    }
    group.wait();
    _exit(refused ? blocking([] { return 0; }) : 1);
  };
  EXPECT_EXIT(run(starved), testing::ExitedWithCode(0), "cannot start a thread");
}

TEST(Blocking, ARuntimeEndsWithoutWaitingForACallThatIsStuck) {
  static ThreadGate& never_opened = *new ThreadGate;
  run([](const Context& ctx) {
    const CancelContext patience = ctx.with_cancel();
    const std::size_t before = never_opened.arrivals();
    go([patience, before] {
      never_opened.await_arrivals(before + 1);
      patience.cancel();
    });
    EXPECT_FAILS(blocking(patience, [] { never_opened.pass(); }), Errc::canceled);
  });
}

// Or the program could not safely fork, nor destroy what a thread_local refers to.
TEST(BlockingUnit, ItsThreadsHaveEndedWhenTheRuntimeHas) {
  static std::atomic<int> alive = 0;
  struct Witness {
    Witness() { ++alive; }
    ~Witness() {
      std::this_thread::yield();
      --alive;
    }
  };
  for (int round = 0; round < 200; ++round) {
    Runtime({.procs = 2}).block_on([&] {
      WaitGroup callers;
      static const PerThread<Witness> witness;
      for (int i = 0; i <= round % 4; ++i) callers.go([] { blocking([] { std::ignore = *witness; }); });
    });
    ASSERT_EQ(alive, 0) << "in round " << round;
  }
}

}  // namespace
}  // namespace test
