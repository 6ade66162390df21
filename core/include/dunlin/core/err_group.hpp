#pragma once

#include <dunlin/core/semaphore.hpp>
#include <dunlin/core/wait_group.hpp>
#include <dunlin/detail/context_call.hpp>
#include <dunlin/detail/function_ref.hpp>

#include <atomic>

namespace dunlin {

struct ErrGroupOptions {
  /// How many run at once. Zero means any number.
  std::size_t limit = 0;
};

/// Goroutines that succeed or fail together. The first error or panic cancels the Context of the rest, and is its
/// cause. Any thread may use it.
class ErrGroup {
 public:
  explicit ErrGroup(const Context& ctx, const ErrGroupOptions& options = {});
  ErrGroup(const ErrGroup&) = delete;
  ErrGroup& operator=(const ErrGroup&) = delete;

  /// Cancels, and then waits. An error that `wait` has not returned is logged.
  ~ErrGroup();

  /// Runs `fn`, which takes the group's Context or nothing, and returns void or `Result<>`. At the limit it parks.
  template <detail::Task F>
  void go(F&& fn, std::source_location site = std::source_location::current()) {
    slots_.acquire();
    start(std::forward<F>(fn), site);
  }

  /// The same, but at the limit it returns false and leaves `fn` alone.
  template <detail::Task F>
  [[nodiscard]] bool try_go(F&& fn, std::source_location site = std::source_location::current()) {
    if (!slots_.try_acquire()) return false;
    start(std::forward<F>(fn), site);
    return true;
  }

  /// Parks until all have returned, ends the group's Context, and gives the first error. A panic is `Errc::panicked`,
  /// and goes before any error: its unwinding can make another fail before it has been caught.
  [[nodiscard]] Result<> wait();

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
