// What servers need from the runtime to act on an event without spending a goroutine on waiting for it.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/function_ref.hpp>
#include <dunlin/detail/list.hpp>

#include <cstddef>

namespace dunlin::detail {

class Cancellation;
struct Fiber;
class Parker;
class Scheduler;

/// An entry in the list of what a cancellation must reach.
class CancelListener : public ListNode<CancelListener> {
 public:
  /// Runs once, inside the runtime and under the node's lock: it must not park, or use a Context.
  virtual void on_cancel(Cancellation& cancellation) noexcept = 0;

  /// Joins the list of `ctx`, whose deadline it ignores. False if `ctx` is cancelled already.
  bool listen(const Context& ctx) noexcept;
  /// Leaves the list. When it returns, `on_cancel` is not running and will not run.
  void unlisten(const Context& ctx) noexcept;

 protected:
  ~CancelListener() = default;
};

/// Ends a wait.
struct CancelWaker final : CancelListener {
  void on_cancel(Cancellation& cancellation) noexcept override;

  Parker* parker = nullptr;
};

/// A child of `ctx` that also ends when `other` is cancelled.
Context with_cancel_of(const Context& ctx, const Context& other);

/// Ends as `ctx` does, and has the values of `other`.
Context with_values_of(const Context& ctx, const Context& other);

/// Whether `ctx` has a copy or a descendant.
bool is_shared(const CancelContext& ctx) noexcept;

/// While it lives, the first park or yield of the calling goroutine runs `fn`, which must neither park nor throw.
class BeforePark {
 public:
  explicit BeforePark(FunctionRef<void()> fn) noexcept;
  BeforePark(const BeforePark&) = delete;
  BeforePark& operator=(const BeforePark&) = delete;
  ~BeforePark();

  void operator()() const { fn_(); }

 private:
  FunctionRef<void()> fn_;
  Fiber* fiber_;
};

/// For one who waits for a goroutine, which may be abandoned when its runtime ends.
class GoroutineHome {
 public:
  static GoroutineHome of_caller() noexcept;

  /// Only while that goroutine has not returned. For a plain thread it is false.
  [[nodiscard]] bool has_stopped() const noexcept;

 private:
  const Scheduler* scheduler_ = nullptr;
};

/// The number of the P that the caller last ran on, for choosing a shard that other threads are not using.
std::size_t processor_hint() noexcept;

}  // namespace dunlin::detail
