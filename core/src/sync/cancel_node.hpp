// The part of a Context that can be cancelled.
//
// A child holds a reference to its parent; the parent only lists the child, which unlinks itself when it dies. So a
// context that is dropped without being cancelled costs nothing afterwards. Deadlines are not here at all: they are
// values in the Context, and become a timer only in the goroutine that waits.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <atomic>

#include "base/parker.hpp"

namespace dunlin::detail {

struct ContextAccess {
  static const NodeRef& node(const Context& ctx) noexcept { return ctx.node_; }
  static TimePoint deadline(const Context& ctx) noexcept { return ctx.deadline_; }
  static CancelNode* scope(const Context& ctx) noexcept {
    return ctx.node_.get() != nullptr ? ctx.node_.get()->scope : nullptr;
  }
  static Context make(NodeRef node, TimePoint deadline) noexcept { return {std::move(node), deadline}; }
};

/// One call of `cancel`, as it spreads. It keeps a list of work, not a stack of calls, so depth costs nothing.
class Cancellation {
 public:
  /// Cancels `node` and its descendants.
  static void run(CancelNode& node, const Error& cause, TimePoint moment);

  /// For listeners: adds a node to be cancelled.
  void reach(CancelNode& node) noexcept;

  /// For listeners: Parkers that they have claimed.
  ReadyList woken;

 private:
  CancelNode* pending_ = nullptr;
};

class CancelNode : public ContextNode {
 public:
  /// Cancels a node when another is cancelled.
  class Link final : public CancelListener {
   public:
    explicit Link(CancelNode& child) noexcept : child_(child) {}
    void on_cancel(Cancellation& cancellation) noexcept override { cancellation.reach(child_); }

    /// `parent` may be null, or cancelled already.
    void attach(CancelNode* parent);

   private:
    CancelNode& child_;
  };

  explicit CancelNode(NodeRef parent_node);
  ~CancelNode() override;

  [[nodiscard]] bool canceled() const noexcept { return canceled_at() != never; }
  [[nodiscard]] TimePoint canceled_at() const noexcept { return canceled_at_.load(std::memory_order_acquire); }
  /// Only once it is cancelled.
  [[nodiscard]] const Error& cause() const noexcept { return cause_; }

  /// Fails if the node is cancelled. Both need a RuntimeCall.
  [[nodiscard]] bool add(CancelListener& listener) noexcept;
  void remove(CancelListener& listener) noexcept;

 private:
  friend class Cancellation;

  void cancel(Cancellation& cancellation, const Error& cause, TimePoint moment) noexcept;

  CancelNode* const parent_scope_;
  SpinLock lock_;
  std::atomic<bool> reached_{false};           // by a Cancellation, which then owns next_pending_
  std::atomic<TimePoint> canceled_at_{never};  // written once, under lock_
  Error cause_ = Errc::canceled;               // written before canceled_at_
  List<CancelListener> listeners_;             // lock_
  Link link_{*this};                           // in the list of parent_scope_
  CancelNode* next_pending_ = nullptr;
};

}  // namespace dunlin::detail
