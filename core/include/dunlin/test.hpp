/// @file
/// Testing code that uses goroutines, with checks for deadlocks and leaks, and a fake clock.
#pragma once

#include <dunlin/core.hpp>

#include <optional>

namespace dunlin {

/// Options for `run_test` and `DUNLIN_TEST`.
struct TestOptions {
  /// The options of the runtime that the test runs in.
  Options runtime = {};

  /// Replaces the clock, so that sleeps and timeouts take no real time. `now()` stands still for the whole process.
  /// Whenever every goroutine is waiting and no `blocking` call is running, the clock jumps to the next deadline.
  ///
  /// The clock does not wait for plain threads or other processes. Only a goroutine's deadline moves the clock, so a
  /// timed wait inside `blocking` never ends.
  bool fake_clock = false;

  /// If set, runs goroutines in a random order that comes from this seed, to expose races. Run queues then have only
  /// four slots, and goroutines switch at unlikely places.
  std::optional<std::uint64_t> shuffle_seed = {};

  /// The test fails as a deadlock when every goroutine has been waiting this long, with no deadline and no socket to
  /// wait for. Only a plain thread could still wake such a goroutine.
  Duration deadlock_after = 1s;

  /// The time limit for the whole test, in real time.
  Duration timeout = 60s;

  /// With `fake_clock`, what `wall_now()` gives when the test starts. The default is the start of 2030.
  WallTime wall_time = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
};

namespace detail {
Result<> run_test(const TestOptions& options, FunctionRef<Result<>(const Context&)> body, std::source_location site);
}

/// Runs `body` in a new runtime, and waits for it. `body` takes a Context or nothing, and returns `void` or `Result<>`.
///
/// Fails if `body` returns an error or throws. It also fails in these cases, with `dump_goroutines()` in the message:
/// - The goroutines deadlock.
/// - The test reaches its `timeout`.
/// - A goroutine leaks: it is still there `Options::exit_grace` after `body` has returned and the context has been
///   cancelled.
template <detail::Task F>
[[nodiscard]] Result<> run_test(const TestOptions& options, F&& body,
                                std::source_location site = std::source_location::current()) {
  return detail::run_test(options, [&](const Context& ctx) { return detail::run_task(body, ctx); }, site);
}

/// Runs `body` as the other overload does, with the default TestOptions.
template <detail::Task F>
[[nodiscard]] Result<> run_test(F&& body, std::source_location site = std::source_location::current()) {
  return run_test(TestOptions{}, std::forward<F>(body), site);
}

}  // namespace dunlin

/// Defines a GoogleTest test whose body runs under `run_test`, and has a Context called `ctx`. Fields of TestOptions
/// may follow the name.
///
/// ```cpp
/// DUNLIN_TEST(Clock, SleepsForAnHour, .fake_clock = true) { EXPECT_TRUE(sleep(ctx, 1h)); }
/// ```
#define DUNLIN_TEST(suite, name, ...)                                                                  \
  static void suite##_##name##_body(const ::dunlin::Context& ctx);                                     \
  TEST(suite, name) {                                                                                  \
    const auto result = ::dunlin::run_test(::dunlin::TestOptions{__VA_ARGS__}, suite##_##name##_body); \
    if (!result) FAIL() << result.error();                                                             \
  }                                                                                                    \
  static void suite##_##name##_body([[maybe_unused]] const ::dunlin::Context& ctx)
