// A channel: a ring, and a queue of those who wait on each side.
//
// Receivers wait only while the ring is empty, and senders only while it is full. Whoever finds a waiter on the other
// side does the whole transfer, straight from or to that one's stack; so a waiter that is woken has nothing left to do,
// and nobody can get in before it.
#pragma once

#include <dunlin/detail/channel.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <cstring>

#include "sync/wait.hpp"

namespace dunlin::detail {

class Channel {
 public:
  Channel(const ElementType& type, std::size_t capacity);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  // The rest need `lock`. `woken` is set to a waiter that was claimed, and must be made ready.

  Transfer offer(void* value, Parker*& woken) noexcept {
    if (closed_) return Transfer::closed;
    if (const ChannelWaiter* receiver = complete_first(receivers, Transfer::done)) {
      transport(type_.move, receiver->value, value);
      woken = receiver->parker;
      return Transfer::done;
    }
    if (size_ == capacity_) return Transfer::none;
    push(value);
    return Transfer::done;
  }

  Transfer take(void* landing, Parker*& woken) noexcept {
    const ChannelWaiter* sender = complete_first(senders, Transfer::done);
    if (sender != nullptr) woken = sender->parker;
    if (size_ != 0) {
      pop(landing);
      if (sender != nullptr) push(sender->value);
    } else if (sender != nullptr) {
      transport(type_.move, landing, sender->value);
    } else {
      return closed_ ? Transfer::closed : Transfer::none;
    }
    return Transfer::done;
  }

  /// Fails if it is closed already.
  [[nodiscard]] bool close(ReadyList& woken) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  SpinLock lock;
  WaitQueue senders;
  WaitQueue receivers;

 private:
  static ChannelWaiter* complete_first(WaitQueue& queue, Transfer transfer) noexcept {
    auto* waiter = static_cast<ChannelWaiter*>(claim_first(queue));
    if (waiter != nullptr) waiter->transfer = transfer;
    return waiter;
  }

  [[nodiscard]] void* slot(std::size_t index) const noexcept {
    return ring_ + (index < capacity_ ? index : index - capacity_) * type_.size;
  }
  /// For an integer or a pointer, the indirect call would be a large part of the whole transfer.
  void transport(decltype(ElementType::move) construct, void* to, void* from) const noexcept {
    if (type_.is_scalar && type_.size == sizeof(std::uint64_t)) {
      std::memcpy(to, from, sizeof(std::uint64_t));
    } else if (type_.is_scalar && type_.size == sizeof(std::uint32_t)) {
      std::memcpy(to, from, sizeof(std::uint32_t));
    } else {
      construct(to, from);
    }
  }

  void push(void* value) noexcept { transport(type_.move, slot(head_ + size_++), value); }
  void pop(void* landing) noexcept {
    transport(type_.relocate, landing, slot(head_));
    head_ = head_ + 1 < capacity_ ? head_ + 1 : 0;
    --size_;
  }

  const ElementType& type_;
  const std::size_t capacity_;
  std::byte* ring_ = nullptr;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
  bool closed_ = false;
};

}  // namespace dunlin::detail
