#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/semaphore.hpp>
#include <dunlin/detail/list.hpp>
#include <dunlin/detail/outcome.hpp>

#include <memory>

namespace dunlin::detail {

class Parker;

/// A call on its way through an extra M.
struct BlockingCall : ListNode<BlockingCall> {
  enum class Stage : std::uint8_t { queued, running, finished, refused };

  BlockingCall() = default;
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;
  virtual ~BlockingCall() = default;

  virtual void run() noexcept = 0;
  /// Throws what the call threw, if it did.
  virtual void rethrow() = 0;

  /// For one that nobody waits for any more: logs a panic, and deletes it.
  void discard() noexcept;

  // Under the lock of the extra Ms.
  Parker* waiter = nullptr;
  Stage stage = Stage::queued;
  bool is_urgent = false;
};

template <class F>
struct BlockingCallOf final : BlockingCall {
  explicit BlockingCallOf(F function) : fn(std::forward<F>(function)) {}
  void run() noexcept override { outcome.capture(fn); }
  void rethrow() override { outcome.rethrow(); }

  F fn;
  Outcome<ValueOf<F>> outcome;
};

void run_blocking(BlockingCall& call);

/// If it fails while the call is running, it takes the call.
[[nodiscard]] Result<> run_blocking(const Context& ctx, std::unique_ptr<BlockingCall>& call);

/// Fails only if the call has not begun, and then it never does. So the call may borrow from the caller.
[[nodiscard]] Result<> run_blocking_whole(const Context& ctx, BlockingCall& call);

/// A unit of this is the right to block an extra M on a name server. It is null where `blocking` makes its call on the
/// caller's own thread.
[[nodiscard]] std::shared_ptr<Semaphore> lookup_share();

template <class F>
ValueOf<F> call_blocking(F& fn) {
  BlockingCallOf<F&> call(fn);
  run_blocking(call);
  return call.outcome.take();
}

}  // namespace dunlin::detail
