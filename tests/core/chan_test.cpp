#include <ranges>
#include <thread>

#include "support/go_test.hpp"

namespace test {
namespace {

using Box = std::unique_ptr<int>;

GO_TEST(Chan, UnbufferedIsARendezvous) {
  const Chan<int> chan;
  std::atomic<bool> sent = false;
  EXPECT_FAILS(chan.try_send(1), Errc::full);
  EXPECT_FAILS(chan.try_recv(), Errc::empty);
  WaitGroup group;
  group.go([&] {
    chan.send(2);
    sent = true;
  });
  wait_until_others_park();
  EXPECT_FALSE(sent);
  EXPECT_EQ(chan.try_recv(), 2);
}

GO_TEST(Chan, BufferedKeepsOrderAcrossTheRingAndTheWaiters) {
  const Chan<int> chan(3);
  WaitGroup group;
  for (int i = 0; i < 10; ++i) {
    group.go([&chan, i] { chan.send(i); });
    wait_until_others_park();
  }
  EXPECT_EQ(chan.size(), 3);
  EXPECT_EQ(chan.capacity(), 3);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(chan.recv(), i);
}

GO_TEST(Chan, AValueGoesStraightToTheReceiverThatCameFirst) {
  const Chan<int> chan(5);
  WaitGroup group;
  for (int i = 0; i < 5; ++i) {
    group.go([&chan, i] { EXPECT_EQ(chan.recv(), i); });
    wait_until_others_park();
  }
  for (int i = 0; i < 5; ++i) chan.send(i);
  EXPECT_FAILS(chan.try_recv(), Errc::empty);
}

GO_TEST(Chan, CloseWakesEveryoneAndTheBufferStillDrains) {
  const Chan<int> empty;
  const Chan<int> full(1);
  full.send(1);
  {
    WaitGroup group;
    group.go([&] { EXPECT_EQ(empty.recv(), std::nullopt); });
    group.go([&] { EXPECT_FAILS(empty.recv(ctx), Errc::closed); });
    group.go([&] { EXPECT_THROW(full.send(2), std::logic_error); });
    group.go([&] { EXPECT_FAILS(full.send(ctx, 3), Errc::closed); });
    wait_until_others_park();
    empty.close();
    full.close();
  }
  EXPECT_EQ(full.recv(), 1);
  EXPECT_FAILS(full.try_recv(), Errc::closed);
  EXPECT_FAILS(full.try_send(4), Errc::closed);
  EXPECT_THROW(full.close(), std::logic_error);
}

// NOLINTBEGIN(bugprone-use-after-move): that it was not moved from is the point
GO_TEST(Chan, ASendThatFailsLeavesTheValueWithItsCaller) {
  const Chan<Box> chan;
  Box box = std::make_unique<int>(7);
  EXPECT_FAILS(chan.try_send(std::move(box)), Errc::full);
  EXPECT_FAILS(chan.send(ctx.with_timeout(1ms), std::move(box)), Errc::deadline_exceeded);
  select(on_send(chan, std::move(box), [] { ADD_FAILURE(); }), on_timeout(1ms, [] {}));
  chan.close();
  EXPECT_FAILS(chan.send(ctx, std::move(box)), Errc::closed);
  EXPECT_NE(box, nullptr);
}
// NOLINTEND(bugprone-use-after-move)

GO_TEST(Chan, OneWayViewsShareItAndARangeEndsAtTheClose) {
  const Chan<Box> chan(2);
  go([out = Sender<Box>(chan)] {
    for (int i = 1; i <= 100; ++i) out.send(std::make_unique<int>(i));
    out.close();
  });
  int sum = 0;
  for (const Box& box : chan | std::views::take(10)) sum += *box;
  EXPECT_EQ(sum, 55);
  for (Box& box : Receiver<Box>(chan)) sum += *box;
  EXPECT_EQ(sum, 5050);
}

TEST(ChanUnit, ValuesLeftInTheBufferAreDestroyedWithIt) {
  const auto shared = std::make_shared<int>();
  {
    const Chan<std::shared_ptr<int>> chan(2);
    for (int i = 0; i < 3; ++i) {
      chan.send(shared);
      if (i == 0) chan.recv();
    }
    EXPECT_EQ(shared.use_count(), 3);
  }
  EXPECT_EQ(shared.use_count(), 1);
  EXPECT_THROW(Chan<int>(SIZE_MAX), std::length_error);
}

GO_TEST(Chan, PlainThreadsAndGoroutinesMeet) {
  const Chan<int> there;
  const Chan<int> back;
  const std::jthread echo([&] {
    EXPECT_FAILS(back.send(ctx.with_timeout(1ms), 0), Errc::deadline_exceeded);
    for (const int number : there) back.send(number);
  });
  for (int i = 1; i < 500; ++i) {
    there.send(i);
    EXPECT_EQ(back.recv(), i);
  }
  there.close();
}

GO_TEST(Chan, TheReceiverMayDestroyItAtOnce) {
  for (int i = 0; i < scaled(5000); ++i) {
    const auto chan = std::make_unique<Chan<int>>(i % 2);
    go([&borrowed = *chan] { borrowed.send(1); });
    chan->recv();
  }
}

/// Enough for a thread to be let off the lock.
constexpr int long_streak = 5000;

GO_TEST(Chan, NothingIsLostWhenAnotherThreadInterruptsALongStreak) {
  const Chan<std::int64_t> chan(8);
  std::atomic<int> streaks = 0;
  const int rounds = scaled(100);
  std::jthread intruder([&] {
    for (int round = 1; round <= rounds; ++round) {
      while (streaks < round) std::this_thread::yield();
      chan.send(-round);
    }
  });
  std::int64_t next_own = 0;
  for (std::int64_t sent = 0, intrusions = 0, streak = 0; intrusions < rounds;) {
    if (++streak == long_streak) ++streaks;
    chan.send(sent++);
    for (Result<std::int64_t> item; (item = chan.try_recv());) {
      if (*item < 0) streak = 0;
      ASSERT_EQ(*item, *item < 0 ? -++intrusions : next_own++);
    }
  }
  EXPECT_EQ(chan.size(), 0);
}

GO_TEST(Chan, AfterALongStreakWaitersAndClosesStillCount) {
  const Chan<char> chan(1);
  const auto streak = [&] {
    for (int i = 0; i < long_streak; ++i) {
      chan.send('a');
      ASSERT_EQ(chan.recv(), 'a');
    }
  };
  WaitGroup group;
  streak();
  group.go([&] { select(on_recv(chan, [](std::optional<char> item) { EXPECT_EQ(item, 'b'); })); });
  wait_until_others_park();
  chan.send('b');
  group.wait();

  streak();
  chan.send('c');
  group.go([&] { chan.send('d'); });
  wait_until_others_park();
  EXPECT_EQ(chan.recv(), 'c');
  EXPECT_EQ(chan.try_recv(), 'd');
  group.wait();

  streak();
  chan.close();
  EXPECT_FAILS(chan.try_send('e'), Errc::closed);
  EXPECT_FAILS(chan.try_recv(), Errc::closed);
}

GO_TEST(Signals, ArriveOnAChannelWhileItLives) {
  const auto previous = std::signal(SIGUSR1, SIG_IGN);
  {
    const Receiver<int> first = signals({SIGUSR1, SIGHUP});
    const Receiver<int> second = signals({SIGUSR1});
    kill(getpid(), SIGUSR1);
    EXPECT_EQ(first.recv(ctx), SIGUSR1);
    EXPECT_EQ(second.recv(ctx), SIGUSR1);
  }
  EXPECT_EQ(std::signal(SIGUSR1, previous), SIG_IGN);
  EXPECT_THROW(std::ignore = signals({SIGKILL}), std::invalid_argument);
}

}  // namespace
}  // namespace test
