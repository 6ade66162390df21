#include <dunlin/core/context.hpp>

#include "base/clock.hpp"
#include "core/internal/gate.hpp"
#include "sync/cancel_node.hpp"

namespace dunlin {
namespace detail {
namespace {

/// Its address is the key of the nodes that `without_cancel` makes.
constexpr char detachment = 0;

/// Cancelled by its parent, and by one more.
class JoinedNode final : public CancelNode {
 public:
  JoinedNode(NodeRef parent_node, Context other) : CancelNode(std::move(parent_node)), other_(std::move(other)) {
    other_link_.attach(ContextAccess::scope(other_));
  }
  ~JoinedNode() override { other_link_.unlisten(other_); }

 private:
  Context other_;
  Link other_link_{*this};
};

/// Its chain is one context's, and its scope another's.
class GraftedNode final : public ContextNode {
 public:
  GraftedNode(NodeRef values, Context ending) : ContextNode(std::move(values), nullptr), ending_(std::move(ending)) {
    scope = ContextAccess::scope(ending_);
  }

 private:
  Context ending_;
};

}  // namespace

void release(ContextNode* node) noexcept {
  while (node != nullptr && node->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    ContextNode* parent = node->parent.take();  // and so outlives the destructor, which unlinks from it
    delete node;
    node = parent;
  }
}

const ContextNode* find_value(const ContextNode* node, const void* key) noexcept {
  while (node != nullptr && node->key != key) node = node->parent.get();
  return node;
}

bool is_for_a_client(const Context& ctx) noexcept {
  const ContextNode* node = ContextAccess::node(ctx).get();
  while (node != nullptr && node->key != &drain_key && node->key != &detachment) node = node->parent.get();
  return node != nullptr && node->key == &drain_key;
}

Context with_cancel_of(const Context& ctx, const Context& other) {
  return ContextAccess::make(NodeRef(new JoinedNode(ContextAccess::node(ctx), other)), ContextAccess::deadline(ctx));
}

Context with_values_of(const Context& ctx, const Context& other) {
  return ContextAccess::make(NodeRef(new GraftedNode(ContextAccess::node(other), ctx)), ContextAccess::deadline(ctx));
}

// It acquires, so that the caller sees a cancellation by a goroutine that has since dropped its reference.
bool is_shared(const CancelContext& ctx) noexcept {
  return ContextAccess::node(ctx).get()->references.load(std::memory_order_acquire) > 1;
}

}  // namespace detail

CancelContext Context::with_cancel() const {
  return CancelContext({detail::NodeRef(new detail::CancelNode(node_)), deadline_});
}

Context Context::without_cancel() const {
  detail::NodeRef node(new detail::ContextNode(node_, &detail::detachment));
  node.get()->scope = nullptr;
  return {std::move(node), detail::never};
}

bool Context::done() const noexcept {
  const detail::CancelNode* scope = detail::ContextAccess::scope(*this);
  return (scope != nullptr && scope->canceled()) || (deadline_ != detail::never && detail::has_passed(deadline_));
}

Result<> Context::check() const noexcept {
  if (!done()) return {};
  const detail::CancelNode* scope = detail::ContextAccess::scope(*this);
  return fail(scope != nullptr && scope->canceled_at() < deadline_ ? Errc::canceled : Errc::deadline_exceeded);
}

Result<> Context::cause() const noexcept {
  Result<> state = check();
  if (state || state.error() != Errc::canceled) return state;
  return fail(detail::ContextAccess::scope(*this)->cause());
}

void CancelContext::cancel(const Error& cause) const {
  detail::CancelNode* scope = detail::ContextAccess::scope(*this);
  if (scope == nullptr || scope->canceled()) return;
  // A goroutine that this wakes may destroy the CancelContext, and the cause, while the call is still at work.
  const Context keep_node = *this;
  detail::Cancellation::run(*scope, Error(cause), now());
}

}  // namespace dunlin
