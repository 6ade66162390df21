// Testing code that uses goroutines.
#pragma once

#include <dunlin/core.hpp>

#include <optional>

namespace dunlin {

struct TestOptions {
  Options runtime = {};

  /// Stops `now()`, for the whole process, and moves it to the next deadline whenever every goroutine is parked and no
  /// `blocking` call is under way. It does not wait for plain threads or for other processes, and only a
  /// goroutine's deadline moves it: a timed wait inside `blocking` never ends.
  bool fake_clock = false;

  /// Runs goroutines in a random order, with run queues of four slots and switches at unlikely places.
  std::optional<std::uint64_t> shuffle_seed = {};

  /// How long every goroutine may be parked, with no deadline and no socket to wait for, before that is a deadlock.
  /// Only a plain thread could still wake one.
  Duration deadlock_after = 1s;

  /// For the whole test, in real time.
  Duration timeout = 60s;
};

namespace detail {
Result<> run_test(const TestOptions& options, FunctionRef<Result<>(const Context&)> body, std::source_location site);
}

/// Runs `body`, which takes a Context or nothing and returns void or `Result<>`, in a new runtime. It fails with the
/// body's error, or if the body throws. It also fails, with `dump_goroutines()` in its message, on a deadlock, at the
/// timeout, and if a goroutine is still there `exit_grace` after the body has returned and its Context has ended.
template <detail::Task F>
[[nodiscard]] Result<> run_test(const TestOptions& options, F&& body,
                                std::source_location site = std::source_location::current()) {
  return detail::run_test(options, [&](const Context& ctx) { return detail::run_task(body, ctx); }, site);
}

template <detail::Task F>
[[nodiscard]] Result<> run_test(F&& body, std::source_location site = std::source_location::current()) {
  return run_test(TestOptions{}, std::forward<F>(body), site);
}

}  // namespace dunlin

/// GoogleTest's TEST, with a body that has a `ctx` and runs under `run_test`. TestOptions may follow the name:
///   DUNLIN_TEST(Cache, ExpiresAfterAnHour, .fake_clock = true) { ... }
#define DUNLIN_TEST(suite, name, ...)                                                                  \
  static void suite##_##name##_body(const ::dunlin::Context& ctx);                                     \
  TEST(suite, name) {                                                                                  \
    const auto result = ::dunlin::run_test(::dunlin::TestOptions{__VA_ARGS__}, suite##_##name##_body); \
    if (!result) FAIL() << result.error();                                                             \
  }                                                                                                    \
  static void suite##_##name##_body([[maybe_unused]] const ::dunlin::Context& ctx)
