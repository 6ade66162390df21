#include "support/go_test.hpp"

#include "sched/runtime_call.hpp"
#include "sched/scheduler.hpp"

namespace test {
namespace {

constexpr Duration hang_limit = 100s;

bool holds_in_time(detail::FunctionRef<bool()> condition, Duration limit) {
  const TimePoint deadline = now() + limit;
  for (Duration pause = 10us; !condition(); pause = std::min<Duration>(2 * pause, 5ms)) {
    if (now() > deadline) return false;
    sleep(pause);
  }
  return true;
}

/// A blocking call whose caller gave up, such as libpq's connect, has its descriptors until it returns.
bool blocking_calls_have_ended() {
  const detail::RuntimeCall call;
  return call.goroutine()->scheduler.extra_machines()->are_idle();
}

}  // namespace

void run_in_goroutine(void (*body)(const Context&), const Options& options) {
  EXPECT_OK(run_test({.runtime = options, .timeout = hang_limit + 30s}, [&](const Context& ctx) {
    body(ctx.with_timeout(hang_limit));
    // Before the Context ends, which would hide one that waits for that.
    EXPECT_TRUE(holds_in_time([] { return stats().goroutines == 1; }, 10s)) << "leaked: " << dump_goroutines();
    EXPECT_TRUE(holds_in_time([] { return blocking_calls_have_ended(); }, 10s)) << "leaked a blocking call";
  }));
}

void wait_until(detail::FunctionRef<bool()> condition, std::source_location site) {
  if (holds_in_time(condition, hang_limit / 2)) return;
  throw std::runtime_error(fmt::format("{}:{}: the condition never held", site.file_name(), site.line()));
}

void wait_until_others_park() {
  wait_until([] {
    const detail::RuntimeCall call;
    int awake = 0;
    call.goroutine()->scheduler.registry().for_each([&](const detail::Goroutine& goroutine) {
      if (goroutine.wake() != detail::Wake::pending) ++awake;
    });
    return awake == 1;
  });
}

bool lacks_io_uring() {
  const char* without = secure_getenv("DUNLIN_WITHOUT");
  return without != nullptr && std::string_view(without).contains("io_uring");
}

}  // namespace test
