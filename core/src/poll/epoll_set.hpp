// Readiness, for both pollers: an edge-triggered epoll descriptor, with an eventfd in it to end a sleep.
//
// The ring has polls of its own, and they are not used. They always report POLLRDHUP, so a wait for room would spin
// once the peer had half-closed; and they hold the file open, so closing a listener would not free its port at once.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/spin_lock.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <atomic>
#include <memory>
#include <vector>

#include "base/parker.hpp"
#include "poll/descriptor.hpp"

namespace dunlin::detail {

/// Shared by its P and by the descriptors that are registered in it, which may outlive the runtime.
class EpollSet : public std::enable_shared_from_this<EpollSet> {
 public:
  static Result<std::shared_ptr<EpollSet>> create();

  EpollSet(UniqueFd epoll, UniqueFd wakeup) noexcept : epoll_(std::move(epoll)), wakeup_(std::move(wakeup)) {}
  EpollSet(const EpollSet&) = delete;
  EpollSet& operator=(const EpollSet&) = delete;
  ~EpollSet() { free_retired(); }

  [[nodiscard]] int fd() const noexcept { return epoll_.get(); }

  /// Has `descriptor`, which is locked, woken when it is ready. It stays in the first set that it joins.
  Result<> watch(Descriptor& descriptor, Direction direction);
  /// The same, for its `hangup`.
  Result<> watch_hangup(Descriptor& descriptor);

  /// Waits up to `timeout_ms` for events, and claims their waiters. For the set's P only.
  void harvest(int timeout_ms, ReadyList& ready) noexcept;

  /// Frees the descriptors that were retired. For the set's P only, between harvests.
  void free_retired() noexcept;

  /// Unregisters a descriptor that is about to be closed, and takes over its share of the memory: the set's P may have
  /// an event for it in hand.
  void retire(Descriptor& descriptor) noexcept;

  /// Makes the set readable. Any thread may call it.
  void wake() const noexcept;

  /// Says that no P will harvest again, so that descriptors move to another set.
  void orphan() noexcept { orphaned_.store(true, std::memory_order_release); }

 private:
  Result<> subscribe(Descriptor& descriptor, bool& interest);

  UniqueFd epoll_;
  UniqueFd wakeup_;
  std::atomic<bool> orphaned_{false};
  std::atomic<bool> any_retired_{false};  // written under lock_
  SpinLock lock_;
  std::vector<Descriptor*> retired_;  // lock_
};

}  // namespace dunlin::detail
