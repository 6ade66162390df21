/// @file
/// `async` and `Future`: running a function in a goroutine, and collecting its value later.
#pragma once

#include <dunlin/core/wait_group.hpp>
#include <dunlin/detail/context_call.hpp>
#include <dunlin/detail/outcome.hpp>

#include <memory>
#include <optional>
#include <source_location>
#include <stdexcept>

namespace dunlin {

/// The value that a goroutine started by `async` will produce. A Future is move-only.
///
/// The destructor cancels the goroutine's context and waits for the goroutine. So the function can safely refer to
/// variables that were declared before the Future. If nobody called `wait`, the value or error is dropped.
template <class T = void>
class [[nodiscard]] Future {
 public:
  /// Starts `fn` in a goroutine. Call `async` instead, which works out `T` for you.
  template <detail::TakesContextOrNothing F>
  Future(const Context& ctx, F&& fn, std::source_location site) : state_(std::make_unique<State>(ctx)) {
    state_->running.go([state = state_.get(), fn = std::forward<F>(fn), site]() mutable { state->run(fn, site); },
                       site);
  }

  /// Waits until the function has returned, and returns its value or error. If the function threw, the panic has been
  /// logged, and the error is `Errc::panicked`. Calling `wait` a second time panics.
  [[nodiscard]] Result<T> wait() {
    if (state_) state_->running.wait();
    if (!state_ || !state_->result)
      throw std::logic_error("Future::wait was called twice, or on a Future that was moved from");
    return *std::exchange(state_->result, std::nullopt);
  }

  /// Cancels the goroutine's context, and does not wait.
  void cancel() const {
    if (state_) state_->ctx.cancel();
  }

 private:
  struct State {
    explicit State(const Context& parent) : ctx(parent.with_cancel()) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { ctx.cancel(); }

    template <class F>
    void run(F& fn, std::source_location site) {
      const auto call = [&] {
        if constexpr (std::is_void_v<T>) {
          result.emplace(detail::run_task(fn, ctx));
        } else {
          result.emplace(detail::call_with_context(fn, ctx));
        }
      };
      const auto where = [site] {
        return fmt::format("a Future's goroutine, started at {}:{}", site.file_name(), site.line());
      };
      if (const Result<> survived = detail::recover(call, where); !survived) result.emplace(fail(survived.error()));
    }

    const CancelContext ctx;
    std::optional<Result<T>> result;  // the goroutine's, while it is running
    WaitGroup running;                // last, so that it waits first
  };

  std::unique_ptr<State> state_;
};

/// Runs `fn` in a new goroutine, and returns a Future for its value without waiting.
///
/// ```cpp
/// Future<std::string> first = async(ctx, [](const Context& until) { return file::read(until, "a.txt"); });
/// const std::string second = DUNLIN_TRY(file::read(ctx, "b.txt"));  // meanwhile
/// const std::string both = DUNLIN_TRY(first.wait()) + second;
/// ```
///
/// `fn` takes a Context, which is a child of `ctx`, or nothing. It returns a `T`, a `Result<T>` or `void`.
template <detail::TakesContextOrNothing F>
[[nodiscard]] auto async(const Context& ctx, F&& fn, std::source_location site = std::source_location::current()) {
  return Future<typename detail::Flattened<detail::ContextCallResult<F>>::value_type>(ctx, std::forward<F>(fn), site);
}

}  // namespace dunlin
