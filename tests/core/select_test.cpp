#include "support/allocations.hpp"
#include "support/go_test.hpp"

namespace test {
namespace {

auto returning(int value) {
  return [value](const auto&... /*received*/) { return value; };
}

GO_TEST(Select, IsFairAmongCasesThatAreReady) {
  const Chan<int> closed;
  const Chan<int> silent;
  const Chan<int> roomy(3000);
  closed.close();
  std::array<int, 4> chosen{};
  for (int i = 0; i < 3000; ++i) {
    ++chosen.at(static_cast<std::size_t>(select(on_recv(closed, returning(0)), on_recv(silent, returning(3)),
                                                on_send(roomy, i, returning(1)),
                                                on_done(ctx.with_timeout(0s), returning(2)), otherwise(returning(3)))));
  }
  const auto about_a_third = AllOf(testing::Gt(800), testing::Lt(1200));
  EXPECT_THAT(chosen, ElementsAre(about_a_third, about_a_third, about_a_third, 0));
  EXPECT_EQ(roomy.size(), chosen[1]);
}

GO_TEST(Select, WakesForEachKindOfCase) {
  for (int kind = 0; kind < 5; ++kind) {
    const Chan<int> in;
    const Chan<int> out;
    const CancelContext stop = ctx.with_cancel();
    WaitGroup group;
    group.go([&] {
      const int chosen = select(on_recv(in, returning(0)), on_send(out, 5, returning(1)), on_done(ctx, returning(-1)),
                                on_done(stop, returning(2)), on_timeout(kind == 3 ? 1ms : 1h, returning(3)),
                                on_done(ctx.with_timeout(1ms), returning(4)).when(kind == 4));
      EXPECT_EQ(chosen, kind);
    });
    wait_until_others_park();
    if (kind == 0) in.send(1);
    if (kind == 1) out.recv();
    if (kind == 2) stop.cancel();
  }
}

GO_TEST(Select, CasesThatAreOffOrHaveNoChannelAreNeverChosen) {
  const Chan<int> ready(1);
  ready.send(1);
  EXPECT_EQ(
      select(on_recv(ready, returning(1)).when(false), on_recv(Receiver<int>(), returning(2)), otherwise(returning(3))),
      3);
}

GO_TEST(Select, MayNameOneChannelTwiceAndDoesNotTalkToItself) {
  const Chan<int> chan;
  EXPECT_EQ(select(on_recv(chan, returning(0)), on_send(chan, 1, returning(1)), on_timeout(1ms, returning(2))), 2);
  std::atomic<int> balance = 0;
  {
    WaitGroup pair;
    for (int id = 0; id < 2; ++id) {
      pair.go([&] {
        for (int i = 0; i < 1000; ++i) balance += select(on_recv(chan, returning(-1)), on_send(chan, 1, returning(1)));
      });
    }
  }
  EXPECT_EQ(balance, 0);
}

GO_TEST(Select, OppositeOrdersDoNotDeadlock) {
  const Chan<int> a;
  const Chan<int> b;
  WaitGroup pair;
  pair.go([&] {
    for (int i = 0; i < scaled(20'000); ++i) select(on_send(a, i, [] {}), on_send(b, i, [] {}));
  });
  const auto value = [](std::optional<int> number) { return number.value_or(-1); };
  for (int i = 0; i < scaled(20'000); ++i) ASSERT_EQ(select(on_recv(b, value), on_recv(a, value)), i);
}

GO_TEST(Select, ASendOnAClosedChannelPanics) {
  const Chan<int> chan;
  go([chan] { chan.close(); });
  EXPECT_THROW(select(on_send(chan, 1, [] {})), std::logic_error);
}

GO_TEST(Select, TakesAListThatIsMadeAtRunTime) {
  constexpr int count = 300;
  std::vector<Case<int>> cases;
  for (int i = 1; i <= count; ++i) {
    const Chan<int> chan;
    cases.emplace_back(on_recv(chan, [](std::optional<int> number) { return number.value_or(0); }));
    go([chan, i] { chan.send(i); });
  }
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += select(cases);
  EXPECT_EQ(sum, count * (count + 1) / 2);

  const Chan<std::string> out(1);
  cases.emplace_back(on_send(out, std::string(100, 'x'), returning(-1)));
  EXPECT_EQ(select(cases), -1);
  EXPECT_EQ(out.recv(), std::string(100, 'x'));
  cases.emplace_back(otherwise(returning(-2)));
  EXPECT_EQ(select(cases), -2);  // the send is not made twice

  std::string unsent = "mine";
  cases.emplace_back(on_send(Chan<std::string>(), std::ref(unsent), returning(-3)));
  EXPECT_EQ(select(cases), -2);
  EXPECT_EQ(unsent, "mine");
}

GO_TEST(Select, WhoeverCompletesItMayDestroyAllItsChannels) {
  const Chan<int> result;
  const Chan<int> quit;
  go([&] { select(on_send(result, 1, [] {}), on_recv(quit, [](std::optional<int>) {})); });
  wait_until_others_park();
  EXPECT_EQ(result.recv(), 1);
}

#ifndef DUNLIN_SANITIZED
GO_TEST(Select, DoesNotAllocate, .procs = 1) {
  const Chan<int> in;
  const Chan<int> out;
  go([in] {
    for (int i = 0; i < 20; ++i) in.send(i);
  });
  const auto ten_selects = [&] {
    for (int i = 0; i < 10; ++i) {
      select(on_recv(in, returning(0)), on_send(out, i, returning(1)), on_done(ctx, returning(2)),
             on_timeout(1h, returning(3)));
    }
  };
  ten_selects();
  const std::size_t before = allocations_of_this_thread();
  ten_selects();
  EXPECT_EQ(allocations_of_this_thread(), before);
}
#endif

TEST(SelectUnit, PosixSelectAndSleepAreStillThere) {
  timeval at_once{};
  EXPECT_EQ(select(0, nullptr, nullptr, nullptr, &at_once), 0);
  EXPECT_EQ(::sleep(0), 0);  // NOLINT(concurrency-mt-unsafe): libc's
}

}  // namespace
}  // namespace test
