// What a goroutine runs, with its type erased. A small closure lives in the goroutine's own record.
#pragma once

#include <dunlin/core/defer.hpp>
#include <dunlin/core/result.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <source_location>
#include <type_traits>
#include <utility>

namespace dunlin::detail {

struct Body {
  static constexpr std::size_t capacity = 48;
  static constexpr std::size_t alignment = alignof(void*);

  /// Moves the closure from `source` into `storage`.
  void (*place)(void* storage, void* source) noexcept;
  /// Runs the closure and destroys it.
  void (*run)(void* storage);
};

/// A `stack_size` for the goroutines that run handlers and jobs.
inline constexpr std::size_t handler_stack = ~std::size_t{1};

struct SpawnRequest {
  const Body& body;
  void* closure;
  std::source_location site;
  std::size_t stack_size = 0;  // zero for the default
};

template <class F>
inline constexpr Body body_of = {
    .place = [](void* storage, void* source) noexcept { ::new (storage) F(std::move(*static_cast<F*>(source))); },
    .run =
        [](void* storage) {
          F& fn = *std::launder(static_cast<F*>(storage));
          const Defer destroy([&] { fn.~F(); });
          fn();
        },
};

/// Calls `spawn` with a request for `fn`, which is boxed if it does not fit a goroutine's record.
template <class F, class Spawn>
void request_spawn(F&& fn, std::source_location site, std::size_t stack_size, Spawn spawn) {
  using Closure = std::decay_t<F>;
  if constexpr (sizeof(Closure) <= Body::capacity && alignof(Closure) <= Body::alignment &&
                std::is_nothrow_move_constructible_v<Closure>) {
    Closure closure(std::forward<F>(fn));
    spawn(SpawnRequest{body_of<Closure>, static_cast<void*>(&closure), site, stack_size});
  } else {
    request_spawn([boxed = std::make_unique<Closure>(std::forward<F>(fn))] { (*boxed)(); }, site, stack_size, spawn);
  }
}

/// Starts a goroutine in the caller's runtime.
void spawn(const SpawnRequest& request);

template <class F>
concept FallibleFunction = is_result<std::remove_cvref_t<std::invoke_result_t<std::decay_t<F>&>>>;

/// A goroutine has nobody to return an error to, so its function must deal with its own.
template <class F>
concept GoroutineFunction = std::invocable<std::decay_t<F>&> && !FallibleFunction<F>;

}  // namespace dunlin::detail
