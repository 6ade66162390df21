// Goroutines. One that parks may wake on another thread.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/body.hpp>

#include <source_location>
#include <tuple>

namespace dunlin {

/// Runs `fn` in a new goroutine, and returns without parking. `fn` may be move-only, and may not return a Result.
/// If it throws, the panic is printed and the process aborts, unless `Options::on_panic` is set.
/// A plain thread may call this while exactly one runtime is running; otherwise it panics.
template <detail::GoroutineFunction F>
void go(F&& fn, std::source_location site = std::source_location::current()) {
  detail::request_spawn(std::forward<F>(fn), site, 0, detail::spawn);
}

template <detail::FallibleFunction F>
void go(F&& fn) = delete;  // nobody would see its error: handle that inside, or use an ErrGroup

struct GoOptions {
  /// In place of `Options::stack_size`. It is rounded up to a power of two, from 16 KiB; more than 1 GiB panics.
  std::size_t stack_size = 0;
};

template <detail::GoroutineFunction F>
void go(const GoOptions& options, F&& fn, std::source_location site = std::source_location::current()) {
  detail::request_spawn(std::forward<F>(fn), site, options.stack_size, detail::spawn);
}

/// Lets other goroutines run.
void yield();

namespace detail {
Result<> sleep(const Context& ctx, Duration duration);
}

/// Parks for at least `duration`.
template <class Rep, class Period>
void sleep(std::chrono::duration<Rep, Period> duration) {
  std::ignore = detail::sleep(Context(), detail::saturate(duration));  // it cannot fail
}

/// Without these two, a bare number would reach libc's `sleep`, which blocks the thread.
void sleep(unsigned) = delete;  // give it a unit, as in sleep(1s)
template <class Number>
  requires std::is_arithmetic_v<Number>
void sleep(Number) = delete;  // give it a unit, as in sleep(1s)

/// Parks for `duration`, or fails with the context's error if that ends first.
template <class Rep, class Period>
[[nodiscard]] Result<> sleep(const Context& ctx, std::chrono::duration<Rep, Period> duration) {
  return detail::sleep(ctx, detail::saturate(duration));
}

}  // namespace dunlin
