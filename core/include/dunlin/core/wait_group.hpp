#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/go.hpp>
#include <dunlin/core/local.hpp>
#include <dunlin/detail/wait_queue.hpp>

#include <atomic>
#include <cstdint>
#include <source_location>

namespace dunlin {

/// Waits for a set of goroutines. Plain threads may use it too.
class WaitGroup {
 public:
  WaitGroup() noexcept = default;
  WaitGroup(const WaitGroup&) = delete;
  WaitGroup& operator=(const WaitGroup&) = delete;

  /// Waits, so that the goroutines cannot outlive what was declared before the group.
  ~WaitGroup() { wait(); }

  /// Runs `fn` in a goroutine, which counts as done once `fn`, its captures and its Locals are gone.
  template <detail::GoroutineFunction F>
  void go(F&& fn, std::source_location site = std::source_location::current()) {
    go({}, std::forward<F>(fn), site);
  }
  template <detail::GoroutineFunction F>
  void go(const GoOptions& options, F&& fn, std::source_location site = std::source_location::current()) {
    dunlin::go(options, Member<std::decay_t<F>>{Ticket(*this), std::forward<F>(fn)}, site);
  }

  template <detail::FallibleFunction F>
  void go(F&& fn) = delete;  // nobody would see its error: handle that inside, or use an ErrGroup

  /// Panics if the count would go below zero.
  void add(std::int64_t count = 1);
  void done() { add(-1); }

  /// Others may be changing it.
  [[nodiscard]] std::int64_t count() const noexcept { return count_.load(std::memory_order_relaxed); }

  /// Parks until the count is zero.
  void wait();

  /// The same, or fails with the context's error if that ends first.
  [[nodiscard]] Result<> wait(const Context& ctx);

 private:
  /// One unit of the count, given back on destruction.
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
