#include <thread>

#include "support/go_test.hpp"

namespace test {
namespace {

const Key<std::string> user{"user"};
const Key<std::string> other_user{"user"};

TEST(ContextUnit, TheBackgroundNeverEnds) {
  EXPECT_FALSE(Context().done());
  EXPECT_OK(Context().check());
  EXPECT_EQ(Context().deadline(), std::nullopt);
}

TEST(ContextUnit, AChildCanShortenTheDeadlineButNotLengthenIt) {
  const TimePoint deadline = now() + 1h;
  const Context parent = Context().with_deadline(deadline);
  EXPECT_EQ(parent.with_timeout(2h).deadline(), deadline);
  EXPECT_EQ(parent.with_deadline(deadline - 1min).with_cancel().deadline(), deadline - 1min);
}

TEST(ContextUnit, ExtremeTimeoutsDoNotWrapAround) {
  EXPECT_FALSE(Context().with_timeout(std::chrono::hours::max()).done());
  EXPECT_FALSE(Context().with_timeout(Duration::max()).done());
  EXPECT_FAILS(Context().with_timeout(std::chrono::hours::min()).check(), Errc::deadline_exceeded);
  EXPECT_FAILS(Context().with_timeout(0s).check(), Errc::deadline_exceeded);
}

TEST(ContextUnit, CancellingReachesDescendantsOnly) {
  const CancelContext parent = Context().with_cancel();
  const CancelContext child = parent.with_cancel();
  const Context sibling = parent.with_cancel();
  const Context grandchild = child.with_value(user, "ann").with_timeout(1h).with_cancel();
  child.cancel();
  EXPECT_FAILS(grandchild.check(), Errc::canceled);
  EXPECT_FAILS(child.with_cancel().check(), Errc::canceled);
  EXPECT_FALSE(parent.done());
  EXPECT_FALSE(sibling.done());
}

TEST(ContextUnit, DroppingTheRightToCancelDoesNotCancel) {
  const CancelContext parent = Context().with_cancel();
  const Context child = parent.with_cancel().with_cancel();
  EXPECT_FALSE(child.done());
  parent.cancel();
  EXPECT_TRUE(child.done());
}

TEST(ContextUnit, TheFirstCauseStands) {
  const CancelContext parent = Context().with_cancel();
  const Context child = parent.with_cancel();
  parent.cancel({Errc::full, "out of room"});
  parent.cancel(Errc::empty);
  EXPECT_FAILS(child.check(), Errc::canceled);
  EXPECT_EQ(message_of(child.cause()), "out of room");

  const CancelContext late = Context().with_timeout(0s).with_cancel();
  late.cancel();
  EXPECT_FAILS(late.cause(), Errc::deadline_exceeded);
}

TEST(ContextUnit, TheNearestValueOfAKeyWins) {
  const Context outer = Context().with_value(user, "ann");
  const Context inner = outer.with_cancel().with_value(user, "bob").with_timeout(1h);
  EXPECT_EQ(*outer.value(user), "ann");
  EXPECT_EQ(*inner.value(user), "bob");
  EXPECT_EQ(inner.value(other_user), nullptr);
}

TEST(ContextUnit, WithoutCancelKeepsOnlyTheValues) {
  const CancelContext parent = Context().with_value(user, "ann").with_timeout(0s).with_cancel();
  const Context detached = parent.without_cancel().with_cancel();
  parent.cancel();
  EXPECT_FALSE(detached.done());
  EXPECT_EQ(*detached.value(user), "ann");
}

GO_TEST(Context, ADeadlineEndsASleep) {
  const Context limited = ctx.with_timeout(1ms);
  EXPECT_FAILS(sleep(limited, 1h), Errc::deadline_exceeded);
  EXPECT_TRUE(limited.done());
}

GO_TEST(Context, CancellingFromAPlainThreadWakesEveryWaiter) {
  const CancelContext parent = ctx.with_cancel();
  WaitGroup waiters;
  for (int i = 0; i < 100; ++i) {
    waiters.go([&] { EXPECT_FAILS(sleep(parent.with_cancel(), 1h), Errc::canceled); });
    waiters.go([&] { parent.wait(); });
  }
  wait_until_others_park();
  const std::jthread canceller([&] { parent.cancel(); });
  EXPECT_OK(waiters.wait(ctx));
}

GO_TEST(Context, ADeepChainIsCancelledAndFreedWithoutRecursion) {
  const CancelContext root = ctx.with_cancel();
  Context tip = root;
  for (int i = 0; i < 100'000; ++i) tip = tip.with_cancel();
  root.cancel();
  EXPECT_FAILS(tip.check(), Errc::canceled);
}

GO_TEST(Context, AMillionChildrenAreCancelledAtOnce) {
  const CancelContext root = ctx.with_cancel();
  std::vector<Context> children(scaled(1'000'000));
  for (Context& child : children) child = root.with_cancel();
  root.cancel();
  EXPECT_TRUE(std::ranges::all_of(children, &Context::done));
}

GO_TEST(AfterFunc, RunsOnACancellationOrADeadlineUnlessItWasStopped) {
  const CancelContext parent = ctx.with_cancel();
  const Chan<int> calls(4);
  AfterFunc stopped(parent, [&] { calls.send(0); });
  AfterFunc canceled(parent, [&] { calls.send(1); });
  const AfterFunc expired(ctx.with_timeout(1ms), [&] { calls.send(2); });
  EXPECT_EQ(calls.recv(), 2);
  EXPECT_TRUE(stopped.stop());
  parent.cancel();
  EXPECT_FALSE(canceled.stop());
  EXPECT_EQ(calls.recv(), 1);
  {
    const AfterFunc late(parent, [&] { (sleep(1ms), calls.send(3)); });
  }
  EXPECT_EQ(calls.try_recv(), 3);
  EXPECT_FAILS(calls.try_recv(), Errc::empty);
}

GO_TEST(Context, CancellationDeadlineAndChildrenMayAllRace) {
  for (int round = 0; round < scaled(3000); ++round) {
    const CancelContext parent = ctx.with_cancel();
    WaitGroup group;
    group.go([&] { EXPECT_FALSE(sleep(parent.with_timeout(1us * (round % 20)), 1h)); });
    group.go([&] { EXPECT_FAILS(sleep(parent.with_cancel().with_cancel(), 1h), Errc::canceled); });
    group.go([&] { std::ignore = parent.with_cancel(); });
    if (round % 2 == 0) yield();
    parent.cancel();
  }
}

}  // namespace
}  // namespace test
