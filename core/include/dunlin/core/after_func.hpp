#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/body.hpp>

#include <functional>
#include <memory>
#include <source_location>

namespace dunlin {

/// Runs `fn` in a goroutine of its own when the context ends, or at once if it has. Until then it holds no stack.
/// Like `go`, it needs a runtime.
class [[nodiscard]] AfterFunc {
 public:
  template <detail::GoroutineFunction F>
  AfterFunc(const Context& ctx, F&& fn, std::source_location site = std::source_location::current()) {
    start(ctx, std::forward<F>(fn), site);
  }
  AfterFunc(const AfterFunc&) = delete;
  AfterFunc& operator=(const AfterFunc&) = delete;

  /// Stops it, or parks until `fn` has returned. So `fn` may borrow what was declared earlier, but must not destroy
  /// this.
  ~AfterFunc();

  /// Returns true if this call kept `fn` from running. Once the context has ended it is too late.
  bool stop();

 private:
  struct State;
  class Routine;

  void start(const Context& ctx, std::move_only_function<void()> fn, std::source_location site);

  std::shared_ptr<State> state_;
};

}  // namespace dunlin
