/// @file
/// `AfterFunc`: running a function when a context is cancelled.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/body.hpp>

#include <functional>
#include <memory>
#include <source_location>

namespace dunlin {

/// Runs a function in a new goroutine when a context is cancelled. Use it to interrupt work that does not take a
/// Context.
///
/// ```cpp
/// std::atomic<bool> should_stop = false;
/// const AfterFunc hook(ctx, [&] { should_stop = true; });
/// ```
///
/// An AfterFunc holds no stack until its function runs.
class [[nodiscard]] AfterFunc {
 public:
  /// Arranges for `fn` to run when `ctx` is cancelled, or at once if `ctx` is already cancelled. It does not wait. Like
  /// `go`, it panics if there is no runtime.
  template <detail::GoroutineFunction F>
  AfterFunc(const Context& ctx, F&& fn, std::source_location site = std::source_location::current()) {
    start(ctx, std::forward<F>(fn), site);
  }
  AfterFunc(const AfterFunc&) = delete;
  AfterFunc& operator=(const AfterFunc&) = delete;

  /// Calls `stop`, and waits for `fn` to return if it was too late to stop it. So `fn` can safely refer to variables
  /// that were declared before the AfterFunc. `fn` must not destroy the AfterFunc.
  ~AfterFunc();

  /// Keeps `fn` from running, and returns true if this call did so. Returns false once the context has been cancelled,
  /// or after an earlier `stop`. It does not wait.
  bool stop();

 private:
  struct State;
  class Routine;

  void start(const Context& ctx, std::move_only_function<void()> fn, std::source_location site);

  std::shared_ptr<State> state_;
};

}  // namespace dunlin
