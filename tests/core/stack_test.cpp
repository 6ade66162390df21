#include <cfenv>
#include <csignal>

#include "fiber/stack_arena.hpp"
#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {
namespace {

using detail::Guard;
using detail::Stack;
using detail::StackArena;

constexpr std::size_t deep = std::size_t{192} << 10;

/// Recurses until the stack reaches `floor`, and parks there.
[[gnu::noinline]] int descend(const char* floor) {
  std::array<char, 256> kept{1};  // so that the call is not a tail call, and is not one of more than TSan can record
  asm volatile("" : : "r"(kept.data()) : "memory");
  if (static_cast<const char*>(__builtin_frame_address(0)) > floor) return descend(floor) + kept[0];
  sleep(1ms);
  return 0;
}

GO_TEST(Stack, GrowsTo192KiBAndIsGivenBack) {
  std::vector<const char*> floors(100);
  {
    WaitGroup group;
    for (const char*& floor : floors) {
      group.go([&floor] {
        floor = static_cast<const char*>(__builtin_frame_address(0)) - deep;
        EXPECT_GT(descend(floor), 0);
        EXPECT_EQ(resident_pages(floor, deep) * static_cast<std::size_t>(getpagesize()), deep);
      });
    }
  }
  wait_until([&] {
    return std::ranges::all_of(floors, [](const char* floor) { return resident_pages(floor, deep / 2) == 0; });
  });
}

GO_TEST(Stack, IsGivenBackBelowAGoroutineThatStaysParked) {
  constexpr std::size_t depth = std::size_t{2} << 20;
  const Chan<const char*> floors(1);
  const CancelContext checked = ctx.with_cancel();
  WaitGroup group;
  group.go([&] {
    const volatile int kept = 7;
    const char* floor = static_cast<const char*>(__builtin_frame_address(0)) - depth;
    descend(floor);
    floors.send(floor);
    checked.wait();
    EXPECT_EQ(kept, 7);
  });
  const Defer end([&] { checked.cancel(); });
  const char* floor = floors.recv().value();
  wait_until([&] { return resident_pages(floor, depth - (64 << 10)) == 0; });
}

GO_TEST(Stack, BesideACrowdAJobAndWhatItStartsHaveFullOnes) {
  const auto go_deep = [] { descend(static_cast<const char*>(__builtin_frame_address(0)) - (1 << 20)); };
  const CancelContext gate = ctx.with_cancel();
  WaitGroup crowd;
  for (int i = 0; i < 1100; ++i) crowd.go([&] { gate.wait(); });
  const Defer end([&] { gate.cancel(); });
  wait_until_others_park();
  EXPECT_OK(WorkerPool({.workers = 1}).call(ctx, [&](const Context& /*own*/) {
    go_deep();
    WaitGroup().go(go_deep);
  }));
}

GO_TEST(Stack, HasTheSizeThatTheOptionsSay, .stack_size = 8 * deep) {
  EXPECT_GT(descend(static_cast<const char*>(__builtin_frame_address(0)) - 7 * deep), 0);
}

GO_TEST(Stack, AGoroutineMayHaveASizeOfItsOwn) {
  WaitGroup group;
  for (int i = 0; i < 50; ++i) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{1}, 9 * deep}) {
      group.go({.stack_size = size}, [size] {
        if (size > deep) descend(static_cast<const char*>(__builtin_frame_address(0)) - 8 * deep);
      });
    }
  }
  EXPECT_THROW(group.go({.stack_size = SIZE_MAX}, [] {}), std::invalid_argument);
}

GO_TEST(Stack, KeepsItsRoundingModeAcrossAWait) {
  WaitGroup group;
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST}) {
    group.go([mode] {
      std::fesetround(mode);
      for (int i = 0; i < 3; ++i) sleep(1ms);
      EXPECT_EQ(std::fegetround(), mode);
      std::fesetround(FE_TONEAREST);
    });
  }
}

TEST(Stack, AnOverflowNamesTheGoroutineAndTheOption) {
  const auto overflow = [] { WaitGroup().go({.stack_size = 64 << 10}, [] { descend(nullptr); }); };
  EXPECT_DEATH(run(overflow),
               "goroutine [0-9]+, started at .*stack_test.cpp:[0-9]+, overflowed its 64 KiB "
               "stack.*Options::stack_size.*descend");
}

[[gnu::noinline]] void touch_the_bottom_of_a_large_frame() {
  std::array<char, std::size_t{1} << 20> large;  // NOLINT(*-member-init): the rest must stay untouched
  large[0] = 1;
  asm volatile("" : : "r"(large.data()) : "memory");
}

TEST(Stack, ALargeFrameCannotStepOverTheGuard) {
  for (const std::size_t kib : {64U, 80U, 96U, 112U}) {
    const auto overflow = [] { touch_the_bottom_of_a_large_frame(); };
    EXPECT_DEATH(run({.stack_size = kib << 10}, overflow), "overflowed its");
  }
}

TEST(Stack, AnotherFaultStillReachesTheApplicationsHandler) {
  const auto fault = [] {
    std::ignore = std::signal(SIGSEGV, [](int /*signal*/) { _exit(7); });
    run([] { std::ignore = std::raise(SIGSEGV); });
  };
  EXPECT_EXIT(fault(), testing::ExitedWithCode(7), Not(HasSubstr("overflowed")));
}

GO_TEST(Stack, ManyCanBeParkedAtOnce) {
  constexpr int count = scaled(40'000);  // more than mprotect could guard
  const CancelContext gate = ctx.with_cancel();
  WaitGroup group;
  for (int i = 0; i < count; ++i) group.go([&] { gate.wait(); });
  wait_until_others_park();
  EXPECT_EQ(stats().goroutines, count + 1);
  gate.cancel();
}

[[gnu::no_sanitize_address]] void write_below(const Stack& stack) {
  *static_cast<volatile char*>(stack.bottom - 1) = 1;
}

TEST(StackUnit, EachKindOfGuardNoticesAnOverflow) {
  for (const Guard guard : {Guard::marker, Guard::protection, Guard::canary}) {
    StackArena arena(deep, guard);
    std::array stacks = {arena.allocate().value(), arena.allocate().value()};
    arena.release(std::span(stacks).last(1));
    stacks[1] = arena.allocate().value();  // its guard must have survived
    if (guard == Guard::canary) {
      EXPECT_FALSE(stacks[1].canary_is_dead());
      write_below(stacks[1]);
      EXPECT_TRUE(stacks[1].canary_is_dead());
    } else {
      EXPECT_DEATH(write_below(stacks[1]), "");
    }
    arena.release(stacks);
  }
}

}  // namespace
}  // namespace test
