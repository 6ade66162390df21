/// @file
/// `WaitGroup`: waiting for a set of goroutines to finish.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/local.hpp>
#include <dunlin/detail/wait_queue.hpp>

#include <atomic>
#include <cstdint>
#include <source_location>
#include <utility>

namespace dunlin {

/// Waits for a set of goroutines to finish. For goroutines that can fail, use an ErrGroup.
///
/// ```cpp
/// std::array<int, 3> squares = {};
/// WaitGroup group;
/// for (int n = 0; n < 3; ++n) group.go([&squares, n] { squares[n] = n * n; });
/// group.wait();
/// ```
///
/// The group keeps a count of unfinished work. Plain threads may use it too.
class WaitGroup {
 public:
  WaitGroup() noexcept = default;
  WaitGroup(const WaitGroup&) = delete;
  WaitGroup& operator=(const WaitGroup&) = delete;

  /// Waits until the count is zero. So the goroutines can safely refer to variables that were declared before the
  /// group.
  ~WaitGroup() { wait(); }

  /// Runs `fn` in a new goroutine, as `dunlin::go` does, and adds one to the count. The count drops again once `fn` has
  /// returned, and its captures and its Local variables have been destroyed.
  template <detail::GoroutineFunction F>
  void go(F&& fn, std::source_location site = std::source_location::current()) {
    go({}, std::forward<F>(fn), site);
  }

  /// Runs `fn` in a new goroutine of the group that has the given options.
  template <detail::GoroutineFunction F>
  void go(const GoOptions& options, F&& fn, std::source_location site = std::source_location::current()) {
    dunlin::go(options, Member<std::decay_t<F>>{Ticket(*this), std::forward<F>(fn)}, site);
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

  /// Adds to the count, for work that you do not start with `go`. Panics if the count would go below zero.
  void add(std::int64_t count = 1);

  /// Takes one from the count, when work that was counted with `add` has finished. Panics if the count is zero.
  void done() { add(-1); }

  /// Returns the count, which other goroutines may change at any moment.
  [[nodiscard]] std::int64_t count() const noexcept { return count_.load(std::memory_order_acquire); }

  /// Waits until the count is zero.
  void wait();

  /// Waits until the count is zero. Fails with the context's error if `ctx` is cancelled first. The goroutines then
  /// keep running.
  [[nodiscard]] Result<> wait(const Context& ctx);

 private:
  // One unit of the count, given back on destruction.
  class Ticket {
   public:
    explicit Ticket(WaitGroup& group) : group_(&group) { group.add(); }
    Ticket(Ticket&& other) noexcept : group_(std::exchange(other.group_, nullptr)) {}
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket() {
      if (group_ != nullptr) group_->done();
    }

   private:
    WaitGroup* group_;
  };

  template <class F>
  struct Member {
    Ticket ticket;  // first, so that it is destroyed last
    F fn;
    void operator()() {
      fn();
      detail::destroy_locals();
    }
  };

  std::atomic<std::int64_t> count_{0};  // reaches zero only under lock_
  detail::SpinLock lock_;
  detail::WaitQueue waiters_;  // lock_
};

}  // namespace dunlin
