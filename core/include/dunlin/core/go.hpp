/// @file
/// Starting goroutines, and making a goroutine sleep or yield.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/body.hpp>
#include <dunlin/detail/mistake.hpp>

#include <source_location>
#include <tuple>
#include <utility>

namespace dunlin {

/// Runs `fn` in a new goroutine, and returns without waiting.
///
/// ```cpp
/// go([name = std::string("Ann")] { write_log("hello, {}", name); });
/// ```
///
/// A goroutine is a lightweight thread. While a goroutine waits, its thread runs other goroutines, and the goroutine
/// may resume on a different thread.
///
/// `fn` takes no arguments, may be move-only, and must not return a Result. It can outlive the caller, so it should own
/// what it captures. To wait for goroutines, use a WaitGroup or an ErrGroup.
///
/// If `fn` throws, dunlin prints the panic and aborts the process, unless `Options::on_panic` is set. On a plain
/// thread, `go` panics unless exactly one runtime is running.
template <detail::GoroutineFunction F>
void go(F&& fn, std::source_location site = std::source_location::current()) {
  detail::request_spawn(std::forward<F>(fn), site, 0, detail::spawn);
}

/// Options for one goroutine.
struct GoOptions {
  /// The size of this goroutine's stack, or zero to follow `Options::stack_size`. The size is rounded up to a power of
  /// two, and is at least 16 KiB. `go` panics for more than 1 GiB.
  std::size_t stack_size = 0;
};

/// Runs `fn` in a new goroutine that has the given options: `go({.stack_size = 64 << 20}, parse)`.
template <detail::GoroutineFunction F>
void go(const GoOptions& options, F&& fn, std::source_location site = std::source_location::current()) {
  detail::request_spawn(std::forward<F>(fn), site, options.stack_size, detail::spawn);
}

/// @cond
template <detail::FallibleFunction F>
DUNLIN_MISTAKE("nobody would see its error: handle the Result inside the function, or use an ErrGroup")
void go(F&&) {
  std::unreachable();
}
template <detail::FunctionLike F, class... Arguments>
  requires(!std::invocable<std::decay_t<F>&>)
DUNLIN_MISTAKE("a goroutine's function takes no arguments: capture what it needs, as in go([ctx, name] { ... })")
void go(F&&, Arguments&&...) {
  std::unreachable();
}
/// @endcond

/// Lets other goroutines run, and then continues. On a plain thread, it yields the thread.
void yield();

namespace detail {
Result<> sleep(const Context& ctx, Duration duration);
}

/// Waits for at least `duration`. Other goroutines use the thread meanwhile.
template <class Rep, class Period>
void sleep(std::chrono::duration<Rep, Period> duration) {
  std::ignore = detail::sleep(Context(), detail::saturate(duration));  // it cannot fail
}

/// Waits for `duration`. Fails with the context's error if `ctx` is cancelled first.
template <class Rep, class Period>
[[nodiscard]] Result<> sleep(const Context& ctx, std::chrono::duration<Rep, Period> duration) {
  return detail::sleep(ctx, detail::saturate(duration));
}

/// @cond
// This makes a call of libc's sleep ambiguous, and the compiler then shows the line.
void sleep(unsigned) = delete;  // give it a unit, as in sleep(1s)
template <class Number>
  requires std::is_arithmetic_v<Number>
DUNLIN_MISTAKE("give it a unit, as in sleep(1s)")
void sleep(Number);
template <class Number>
  requires std::is_arithmetic_v<Number>
DUNLIN_MISTAKE("give it a unit, as in sleep(ctx, 1s)")
Result<> sleep(const Context&, Number);
/// @endcond

}  // namespace dunlin
