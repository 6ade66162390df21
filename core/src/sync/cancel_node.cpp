#include "sync/cancel_node.hpp"

#include <mutex>

#include "sched/park.hpp"

namespace dunlin::detail {
namespace {

/// Fails for a node whose last reference has gone, and which is only waiting for the lock to unlink itself.
bool try_retain(ContextNode& node) noexcept {
  std::size_t count = node.references.load(std::memory_order_relaxed);
  while (count != 0 && !node.references.compare_exchange_weak(count, count + 1, std::memory_order_relaxed)) {
  }
  return count != 0;
}

}  // namespace

CancelNode::CancelNode(NodeRef parent_node) : ContextNode(std::move(parent_node), nullptr), parent_scope_(scope) {
  scope = this;
  link_.attach(parent_scope_);
}

CancelNode::~CancelNode() {
  if (parent_scope_ == nullptr) return;
  const RuntimeCall call;
  parent_scope_->remove(link_);
}

void CancelNode::Link::attach(CancelNode* parent) {
  if (parent == nullptr) return;
  const RuntimeCall call;
  if (!parent->add(*this)) Cancellation::run(child_, parent->cause(), parent->canceled_at());
}

bool CancelNode::add(CancelListener& listener) noexcept {
  const std::scoped_lock lock(lock_);
  if (canceled()) return false;
  listeners_.push_back(listener);
  return true;
}

void CancelNode::remove(CancelListener& listener) noexcept {
  const std::scoped_lock lock(lock_);
  listeners_.remove(listener);
}

void CancelNode::cancel(Cancellation& cancellation, const Error& cause, TimePoint moment) noexcept {
  const RuntimeCall call;
  {
    const std::scoped_lock lock(lock_);
    if (canceled()) return;
    cause_ = cause;
    canceled_at_.store(moment, std::memory_order_release);
    while (CancelListener* listener = listeners_.pop_front()) listener->on_cancel(cancellation);
  }
  ready(call, cancellation.woken);
}

void Cancellation::run(CancelNode& node, const Error& cause, TimePoint moment) {
  Cancellation cancellation;
  node.cancel(cancellation, cause, moment);
  while (cancellation.pending_ != nullptr) {
    CancelNode* next = std::exchange(cancellation.pending_, cancellation.pending_->next_pending_);
    next->cancel(cancellation, cause, moment);
    release(next);  // outside the runtime, because it may destroy a user's values
  }
}

void Cancellation::reach(CancelNode& node) noexcept {
  // A node with two parents may be reached by two cancellations at once.
  if (node.reached_.exchange(true, std::memory_order_relaxed) || !try_retain(node)) return;
  node.next_pending_ = std::exchange(pending_, &node);
}

bool CancelListener::listen(const Context& ctx) noexcept {
  CancelNode* scope = ContextAccess::scope(ctx);
  const RuntimeCall call;
  return scope == nullptr || scope->add(*this);
}

void CancelListener::unlisten(const Context& ctx) noexcept {
  const RuntimeCall call;
  if (CancelNode* scope = ContextAccess::scope(ctx)) scope->remove(*this);
}

}  // namespace dunlin::detail
