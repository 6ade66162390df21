// What a socket's goroutines and the pollers share.
//
// Nothing ever waits in the kernel on its behalf, so a deadline or a close only has to wake the waiter.
//
// The file descriptor is closed when its last *hold* is dropped, so a reused number never meets a stale request.
// Being open is one hold; each call in progress and each place in a batch is another.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/direction.hpp>
#include <dunlin/detail/unique_fd.hpp>
#include <dunlin/detail/wait_queue.hpp>

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cerrno>
#include <cstdint>
#include <mutex>

#include "base/parker.hpp"
#include "core/internal/poll_listener.hpp"

namespace dunlin::detail {

class EpollSet;

using Locked = std::unique_lock<SpinLock>;

/// Every field is guarded by `lock`, except `owners`.
struct Descriptor {
  /// `error` for a peer that has finished sending, and for a side that was closed here.
  static constexpr std::uint8_t ended = UINT8_MAX;

  /// The bits of `watched`.
  enum Interest : std::uint8_t { in_input = 1, in_room = 2, in_hangup = 4 };

  struct Side {
    bool wake(ReadyList& woken) noexcept { return woken.claim(std::exchange(waiter, nullptr)); }

    /// `number` is an errno, or zero for `ended`. Only the first counts.
    void fail(long number) noexcept {
      if (error == 0) error = number == 0 ? ended : static_cast<std::uint8_t>(number < ended ? number : EIO);
    }

    Parker* waiter = nullptr;  // the caller whose turn it is, while it waits for the kernel
    WaitQueue queue;           // callers waiting for their turn
    std::uint8_t error = 0;    // an errno or `ended`, reported by every later call
    bool taken : 1 = false;    // someone has the turn
    bool ready : 1 = false;    // a system call may get further than the last one did
  };

  explicit Descriptor(int owned_fd) noexcept;
  ~Descriptor();

  Side& side(Direction direction) noexcept { return direction == Direction::in ? in : out; }

  /// Drops a hold, and unlocks. The Descriptor may be gone afterwards.
  void drop_hold(Locked& locked) noexcept {
    const bool last = --holds == 0;
    locked.unlock();
    if (last) finish();
  }

  /// Bytes are left in the outbox, and whoever posted them may have gone, or be hibernating until the next request.
  void report_stall(ReadyList& woken) noexcept {
    if (on_stall != nullptr) return on_stall->notify(woken);
    in.wake(woken);
  }

  void disown() noexcept {
    if (owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  // The small fields lie in the padding of the two Sides.
  [[no_unique_address]] Side in;
  SpinLock lock;
  std::atomic<std::uint8_t> owners{2};  // of this memory: the Socket, and the open file descriptor
  const int fd;
  [[no_unique_address]] Side out;
  std::uint8_t watched = 0;  // by `home`
  bool closed : 1 = false;
  bool was_accepted : 1 = false;
  bool reads_stop_short : 1 = false;  // a short read may leave something behind, such as a FIN
  bool takes_bytes : 1 = false;       // the reader that waits will look in the inbox
  bool is_sending : 1 = false;        // the outbox is in a P's batch, and belongs to that
  Hangup hangup : 2 = Hangup::none;   // as far as `home` has reported
  std::uint32_t holds = 1;
  Buffer inbox;                         // received, and not yet read
  Buffer outbox;                        // posted, and not yet sent
  boost::intrusive_ptr<EpollSet> home;  // where it is registered, if it is
  PollListener* on_hangup = nullptr;
  PollListener* on_stall = nullptr;

 private:
  void finish() noexcept;
};

static_assert(sizeof(Descriptor) == 88, "so that malloc gives it 96 bytes");

}  // namespace dunlin::detail
