// Tests that run in a goroutine.
#pragma once

#include <dunlin/test.hpp>

#include <gmock/gmock.h>

#include <source_location>

#include "base/cpu.hpp"

namespace test {

using namespace dunlin;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Runs `body` in a new runtime, under a Context with a generous deadline. Fails the test if a goroutine or a
/// blocking call outlives it.
void run_in_goroutine(void (*body)(const Context&), const Options& options = {});

/// Returns once `condition` holds, for a change that has no event to wait on. Throws if it never does.
void wait_until(detail::FunctionRef<bool()> condition, std::source_location site = std::source_location::current());

/// Returns once every other goroutine is parked or has ended.
void wait_until_others_park();

bool lacks_io_uring();

/// A count for a stress test. Sanitizers are slow, and TSan has room for only 8,128 fibers.
constexpr int scaled(int count) {
#if defined(DUNLIN_ASAN) || defined(DUNLIN_TSAN)
  return count / 10;
#else
  return count;
#endif
}

/// The value of a Result. An error ends the test.
template <class T>
T must(Result<T> result, std::source_location site = std::source_location::current()) {
  if (!result) throw std::runtime_error(fmt::format("{}:{}: {}", site.file_name(), site.line(), result.error()));
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

template <class T>
std::optional<Error> error_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional(result.error());
}

template <class T>
std::string message_of(const Result<T>& result) {
  return result ? "success" : result.error().message();
}

}  // namespace test

/// Only where ./dev has found that the system refuses it. Elsewhere its lack is a failure.
#define SKIP_WITHOUT_IO_URING() \
  if (::test::lacks_io_uring()) GTEST_SKIP() << "this system has no usable io_uring"

#define EXPECT_OK(...) EXPECT_EQ(::test::error_of(__VA_ARGS__), std::nullopt)
#define EXPECT_FAILS(result, code) EXPECT_EQ(::test::error_of(result), ::dunlin::Error(code))

/// A TEST whose body has a `ctx`, and runs in a goroutine. Options may follow the name.
#define GO_TEST(suite, name, ...)                                             \
  void suite##_##name(const ::dunlin::Context& ctx);                          \
  TEST(suite, name) {                                                         \
    ::test::run_in_goroutine(suite##_##name, ::dunlin::Options{__VA_ARGS__}); \
  }                                                                           \
  void suite##_##name([[maybe_unused]] const ::dunlin::Context& ctx)
