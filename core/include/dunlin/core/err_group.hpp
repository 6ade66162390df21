/// @file
/// `ErrGroup`: goroutines that succeed or fail together.
#pragma once

#include <dunlin/core/semaphore.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/detail/context_call.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <atomic>
#include <utility>

namespace dunlin {

/// Options for an ErrGroup.
struct ErrGroupOptions {
  /// The most goroutines that run at once. Zero means no limit.
  std::size_t limit = 0;
};

/// Runs several goroutines, and cancels the others as soon as one fails.
///
/// ```cpp
/// ErrGroup group(ctx);
/// group.go([](const Context& until) { return file::write(until, "a.txt", "A"); });
/// group.go([](const Context& until) { return file::write(until, "b.txt", "B"); });
/// DUNLIN_TRY(group.wait());
/// ```
///
/// The first error or panic cancels the group's context, and becomes that context's `cause()`. The destructor waits, so
/// the goroutines can safely refer to variables that were declared before the group. Any thread may use the group.
class ErrGroup {
 public:
  /// Makes an empty group, whose context is a child of `ctx`.
  explicit ErrGroup(const Context& ctx, const ErrGroupOptions& options = {});
  ErrGroup(const ErrGroup&) = delete;
  ErrGroup& operator=(const ErrGroup&) = delete;

  /// Cancels the group's context, and waits for the goroutines. Logs their error if `wait` has not returned it.
  ~ErrGroup();

  /// Runs `fn` in a new goroutine. `fn` takes the group's Context or nothing, and returns `void` or `Result<>`.
  ///
  /// If the group is at its `limit`, `go` first waits for a goroutine to finish, even if the context is cancelled.
  template <detail::Task F>
  void go(F&& fn, std::source_location site = std::source_location::current()) {
    slots_.acquire();
    start(std::forward<F>(fn), site);
  }

  /// @cond
  template <class F>
    requires(!detail::Task<F>)
  DUNLIN_MISTAKE(
      "the function takes (const Context&) or nothing, and returns Result<> or nothing; to get a value, use async")
  void go(F&&) {
    std::unreachable();
  }
  /// @endcond

  /// Like `go`, but never waits. If the group is at its `limit`, returns false and does not move from `fn`.
  template <detail::Task F>
  [[nodiscard]] bool try_go(F&& fn, std::source_location site = std::source_location::current()) {
    if (!slots_.try_acquire()) return false;
    start(std::forward<F>(fn), site);
    return true;
  }

  /// Waits until every goroutine has returned, cancels the group's context, and returns the first error, if any.
  ///
  /// If a goroutine panicked, the error is `Errc::panicked`, even if another goroutine failed earlier. The reason is
  /// that a panic's unwinding can make another goroutine fail before the panic is caught.
  [[nodiscard]] Result<> wait();

  /// Returns the group's context, which is the one that its goroutines get.
  [[nodiscard]] Context context() const noexcept { return ctx_; }

 private:
  struct ReleaseSlot {
    void operator()(ErrGroup* group) const { group->slots_.release(); }
  };

  template <class F>
  void start(F&& fn, std::source_location site) {
    std::unique_ptr<ErrGroup, ReleaseSlot> slot(this);
    members_.go([group = std::move(slot), fn = std::forward<F>(fn),
                 site]() mutable { group->run([&] { return detail::run_task(fn, group->ctx_); }, site); },
                site);
  }

  void run(detail::FunctionRef<Result<>()> fn, std::source_location site);

  CancelContext ctx_;
  Semaphore slots_;
  std::atomic<bool> failed_{false};
  std::atomic<bool> panicked_{false};
  std::atomic<bool> reported_{false};
  Result<> result_;  // written by whoever sets failed_
  Result<> panic_;   // likewise, panicked_
  WaitGroup members_;
};

}  // namespace dunlin
