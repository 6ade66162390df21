#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {
namespace {

GO_TEST(ErrGroup, TheFirstErrorCancelsTheRestAndIsReturned) {
  ErrGroup group(ctx);
  group.go([](const Context& own) {
    Result<> slept = sleep(own, 1h);
    EXPECT_EQ(message_of(own.cause()), "first");
    return slept;
  });
  group.go([] { return fail(Errc::full, "first"); });
  group.go([] {});
  EXPECT_EQ(message_of(group.wait()), "first");
}

GO_TEST(ErrGroup, APanicIsAnError) {
  const std::string log = stderr_of([&] {
    ErrGroup group(ctx);
    group.go([] { throw 42; });
    EXPECT_FAILS(group.wait(), Errc::panicked);
  });
  EXPECT_THAT(log, HasSubstr("err_group_test.cpp"));
}

GO_TEST(ErrGroup, APanicIsNotHiddenByWhatItCauses) {
  stderr_of([&] {
    const Chan<int> results;
    ErrGroup group(ctx);
    group.go([&] { return results.recv() ? Result<>() : fail(Errc::closed); });
    group.go([&] {
      const Defer close([&] {
        results.close();
        group.context().wait();
      });
      throw 42;
    });
    EXPECT_FAILS(group.wait(), Errc::panicked);
  });
}

GO_TEST(ErrGroup, RunsNoMoreThanItsLimit) {
  std::atomic<int> running = 0;
  ErrGroup group(ctx, {.limit = 3});
  for (int i = 0; i < 50; ++i) {
    group.go([&] {
      EXPECT_LE(++running, 3);
      sleep(50us);
      --running;
    });
  }
  for (int i = 0; i < 3; ++i) group.go([](const Context& own) { own.wait(); });
  EXPECT_FALSE(group.try_go([] {}));
}

GO_TEST(ErrGroup, AnErrorThatNobodyAskedForIsLogged) {
  EXPECT_THAT(stderr_of([&] { ErrGroup(ctx).go([] { return fail(Errc::full, "unseen"); }); }), HasSubstr("unseen"));
}

}  // namespace
}  // namespace test
