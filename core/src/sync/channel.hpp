// A channel: a ring, and a queue of those who wait on each side.
//
// Receivers wait only while the ring is empty, and senders only while it is full. Whoever finds a waiter on the other
// side does the whole transfer, straight from or to that one's stack; so a waiter that is woken has nothing left to do,
// and nobody can get in before it.
#pragma once

#include <dunlin/detail/channel.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <cstring>

#include "base/bias.hpp"
#include "sync/wait.hpp"

namespace dunlin::detail {

class Channel {
 public:
  Channel(const ElementType& type, std::size_t capacity);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  // The usual transfers, with neither the lock nor a RuntimeCall, for a thread that has had the channel to itself.

  enum class Quick : std::uint8_t { done, not_ready, in_doubt };

  [[gnu::always_inline]] Quick put_quickly(void* value) noexcept {
    if (!may_be_biased_) return Quick::in_doubt;
    return bias_.try_without_lock(Machine::current_badge(), Quick::in_doubt, [&] {
      if (!is_simple_) return Quick::in_doubt;
      if (size_ == capacity_) return Quick::not_ready;
      copy_bytes(advance(tail_), value);
      ++size_;
      return Quick::done;
    });
  }

  [[gnu::always_inline]] Quick take_quickly(void* landing) noexcept {
    if (!may_be_biased_) return Quick::in_doubt;
    return bias_.try_without_lock(Machine::current_badge(), Quick::in_doubt, [&] {
      if (!is_simple_) return Quick::in_doubt;
      if (size_ == 0) return Quick::not_ready;
      copy_bytes(landing, advance(head_));
      --size_;
      return Quick::done;
    });
  }

  /// Takes `lock`. Only to leave a queue may that be taken directly.
  [[nodiscard]] std::unique_lock<SpinLock> acquire() noexcept {
    std::unique_lock locked(lock);
    if (may_be_biased_) bias_.claim(Machine::current_badge());
    return locked;
  }

  // The rest need `acquire`. `woken` is set to a waiter that was claimed, and must be made ready.

  [[gnu::always_inline]] Transfer offer(void* value, Parker*& woken) noexcept {
    if (closed_) return Transfer::closed;
    if (const ChannelWaiter* receiver = complete_first(receivers, Transfer::done)) {
      transport(type_.move, receiver->value, value);
      woken = receiver->parker;
    } else if (size_ != capacity_) {
      push(value);
    } else {
      return settle(Transfer::none);
    }
    return settle(Transfer::done);
  }

  [[gnu::always_inline]] Transfer take(void* landing, Parker*& woken) noexcept {
    const ChannelWaiter* sender = complete_first(senders, Transfer::done);
    if (sender != nullptr) woken = sender->parker;
    if (size_ != 0) {
      pop(landing);
      if (sender != nullptr) push(sender->value);
    } else if (sender != nullptr) {
      transport(type_.move, landing, sender->value);
    } else {
      return settle(closed_ ? Transfer::closed : Transfer::none);
    }
    return settle(Transfer::done);
  }

  /// Comes before a waiter joins either queue.
  void expect_waiter() noexcept { is_simple_ = false; }

  /// Fails if it is closed already.
  [[nodiscard]] bool close(ReadyList& woken) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  SpinLock lock;
  WaitQueue senders;
  WaitQueue receivers;

 private:
  Transfer settle(Transfer outcome) noexcept {
    if (may_be_biased_) is_simple_ = !closed_ && senders.empty() && receivers.empty();
    return outcome;
  }

  static ChannelWaiter* complete_first(WaitQueue& queue, Transfer transfer) noexcept {
    auto* waiter = static_cast<ChannelWaiter*>(claim_first(queue));
    if (waiter != nullptr) waiter->transfer = transfer;
    return waiter;
  }

  /// Returns the slot that `end` was at.
  std::byte* advance(std::byte*& end) const noexcept {
    std::byte* next = end + value_size_;
    return std::exchange(end, next != ring_end_ ? next : ring_);
  }

  /// For an integer or a pointer, a call would be a large part of the whole transfer.
  void copy_bytes(void* to, const void* from) const noexcept {
    if (value_size_ == sizeof(std::uint64_t)) {
      std::memcpy(to, from, sizeof(std::uint64_t));
    } else if (value_size_ == sizeof(std::uint32_t)) {
      std::memcpy(to, from, sizeof(std::uint32_t));
    } else {
      std::memcpy(to, from, value_size_);
    }
  }

  void transport(decltype(ElementType::move) construct, void* to, void* from) const noexcept {
    type_.is_trivial ? copy_bytes(to, from) : construct(to, from);
  }

  void push(void* value) noexcept {
    transport(type_.move, advance(tail_), value);
    ++size_;
  }
  void pop(void* landing) noexcept {
    transport(type_.relocate, landing, advance(head_));
    --size_;
  }

  const ElementType& type_;
  const std::size_t value_size_;
  const std::size_t capacity_;
  std::byte* ring_ = nullptr;
  std::byte* ring_end_ = nullptr;
  std::byte* head_ = nullptr;
  std::byte* tail_ = nullptr;
  std::size_t size_ = 0;
  const bool may_be_biased_;
  bool closed_ = false;
  bool is_simple_ = false;  // it is known to be open, and to have no waiter
  Bias bias_;
};

}  // namespace dunlin::detail
