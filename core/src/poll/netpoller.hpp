// The contract between a P and the kernel, which io_uring and epoll both fulfil.
//
// A netpoller never runs a goroutine. It records what happened in a Descriptor, claims whoever waits there, and leaves
// the rest to the scheduler. Only the thread that holds its P may call it, except where it says so.
#pragma once

#include <dunlin/core/options.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/core/time.hpp>

#include <memory>
#include <vector>

#include "base/parker.hpp"
#include "poll/descriptor.hpp"
#include "poll/epoll_set.hpp"

namespace dunlin::detail {

class Netpoller {
 public:
  Netpoller(EpollSet::Shared set, bool has_ring) noexcept : set_(std::move(set)), has_ring_(has_ring) {}
  Netpoller(const Netpoller&) = delete;
  Netpoller& operator=(const Netpoller&) = delete;
  virtual ~Netpoller() { set_->orphan(); }

  // These four take a Descriptor that is locked.

  /// Wakes the waiter in `direction` once a system call may succeed.
  Result<> watch(Descriptor& descriptor, Direction direction) {
    if (direction == Direction::in) descriptor.takes_bytes = false;
    return set_->watch(descriptor, direction == Direction::in ? Descriptor::in_input : Descriptor::in_room);
  }

  /// Keeps the `hangup` up to date. Any thread may call it.
  Result<> watch_hangup(Descriptor& descriptor) { return set_->watch(descriptor, Descriptor::in_hangup); }

  /// Wakes the reader of a stream once its inbox has bytes, or it has failed, or a system call may succeed.
  Result<> receive(Descriptor& descriptor) {
    descriptor.takes_bytes = true;
    return set_->watch(descriptor, Descriptor::in_input);
  }

  /// Adds the outbox to the next batch, and wakes the writer when as much as fits has gone. Needs `would_batch`.
  void send(Descriptor& descriptor) {
    writers_.push_back(&descriptor);
    descriptor.is_sending = true;
    ++descriptor.holds;
  }

  /// Whether a send is worth putting off, when `others` are queued to run and may each add one.
  [[nodiscard]] bool would_batch(std::size_t others) const noexcept {
    return has_ring_ && (!writers_.empty() || others + 1 >= smallest_batch);
  }

  /// Sends the batch.
  virtual void flush(ReadyList& ready) noexcept = 0;

  /// Flushes, waits up to `timeout` for something to happen, and claims the waiters. It may return early.
  virtual void poll(Duration timeout, Woken& woken) noexcept = 0;

  /// Ends the present `poll`, or else the next one. Any thread may call it.
  void wake() const noexcept { set_->wake(); }

 protected:
  [[nodiscard]] EpollSet& set() const noexcept { return *set_; }

  std::vector<Descriptor*> writers_;  // the batch

 private:
  EpollSet::Shared set_;
  const bool has_ring_;
};

Result<std::unique_ptr<Netpoller>> make_epoll_poller();

/// `entries` is the size of the submission queue. Rings count against RLIMIT_MEMLOCK: try a smaller one on ENOMEM.
Result<std::unique_ptr<Netpoller>> make_uring_poller(unsigned entries);

}  // namespace dunlin::detail
