#pragma once

namespace dunlin::detail {

/// The base of whatever goes in a List.
template <class T>
struct ListNode {
  [[nodiscard]] bool linked() const noexcept { return list_next != nullptr; }

  T* list_next = nullptr;
  T* list_previous = nullptr;
};

/// A doubly linked list of nodes that it does not own. It is a ring, so that its head is one pointer.
template <class T>
class List {
 public:
  [[nodiscard]] bool empty() const noexcept { return head_ == nullptr; }
  [[nodiscard]] T* front() const noexcept { return head_; }
  /// The node after `node`, or null at the end.
  [[nodiscard]] T* after(const T& node) const noexcept { return node.list_next != head_ ? node.list_next : nullptr; }

  void push_back(T& node) noexcept {
    if (head_ == nullptr) {
      head_ = node.list_next = node.list_previous = &node;
      return;
    }
    node.list_next = head_;
    node.list_previous = head_->list_previous;
    head_->list_previous->list_next = &node;
    head_->list_previous = &node;
  }

  void push_front(T& node) noexcept {
    push_back(node);
    head_ = &node;
  }

  T* pop_front() noexcept {
    T* node = head_;
    if (node != nullptr) remove(*node);
    return node;
  }

  /// Does nothing to a node that has already been taken off.
  void remove(T& node) noexcept {
    if (!node.linked()) return;
    if (head_ == &node) head_ = after(node);
    node.list_previous->list_next = node.list_next;
    node.list_next->list_previous = node.list_previous;
    node.list_next = node.list_previous = nullptr;
  }

 private:
  T* head_ = nullptr;
};

}  // namespace dunlin::detail
