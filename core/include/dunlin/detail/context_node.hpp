// The shared part of a Context: a chain of counted nodes, each of which points to its parent.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace dunlin::detail {

class CancelNode;
struct ContextAccess;
struct ContextNode;

/// Drops one reference. It loops up the chain, so that a deep one does not overflow the stack.
void release(ContextNode* node) noexcept;

/// The nearest node, starting at `node`, that holds a value for `key`.
const ContextNode* find_value(const ContextNode* node, const void* key) noexcept;

class NodeRef {
 public:
  NodeRef() noexcept = default;
  /// Takes over a reference.
  explicit NodeRef(ContextNode* node) noexcept : node_(node) {}
  NodeRef(const NodeRef& other) noexcept;
  NodeRef(NodeRef&& other) noexcept : node_(other.take()) {}
  NodeRef& operator=(NodeRef other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~NodeRef() {
    if (node_ != nullptr) release(node_);
  }

  [[nodiscard]] ContextNode* get() const noexcept { return node_; }
  ContextNode* take() noexcept { return std::exchange(node_, nullptr); }

 private:
  ContextNode* node_ = nullptr;
};

struct ContextNode {
  ContextNode(NodeRef parent_node, const void* value_key) noexcept
      : parent(std::move(parent_node)),
        scope(parent.get() != nullptr ? parent.get()->scope : nullptr),
        key(value_key) {}
  ContextNode(const ContextNode&) = delete;
  ContextNode& operator=(const ContextNode&) = delete;
  virtual ~ContextNode() = default;

  std::atomic<std::size_t> references{1};
  NodeRef parent;
  CancelNode* scope;  // the nearest node that can be cancelled: this one, an ancestor, or none
  const void* key;    // of a ValueNode; or a mark that no Key has; or null
};

template <class T>
struct ValueNode final : ContextNode {
  ValueNode(NodeRef parent_node, const void* value_key, T held)
      : ContextNode(std::move(parent_node), value_key), value(std::move(held)) {}

  T value;
};

inline NodeRef::NodeRef(const NodeRef& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace dunlin::detail
