// A goroutine that gives up its stack while its socket is idle.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/socket.hpp>

#include <algorithm>
#include <cstdint>

#include "core/internal/hibernator.hpp"
#include "core/internal/idle_queue.hpp"

namespace dunlin::detail {

class ReadyList;

/// Start one with `go_hibernating`. No other goroutine may read from its socket.
class SocketRoutine : public Hibernator, public ListNode<SocketRoutine> {
 public:
  /// Why `resume` was called.
  enum class Event : std::uint8_t {
    start,
    input,      // a read may have something to report; if it has not, hibernate again
    stalled,    // bytes that were posted did not all go out; an empty write finishes them or says why not.
                // Not for a socket that has a BackgroundWriter
    timeout,    // the deadline passed, and no input is waiting
    interrupt,  // by the IdleQueue
    nudge,
  };

  /// Ends the present hibernation, or else the next one. Any thread may call it, while it knows that the routine lives.
  void nudge() noexcept;

 protected:
  /// Does the work that there is. Returns whether to hibernate, or else to end the routine.
  virtual bool resume(Event event) = 0;
  virtual Socket& socket() noexcept = 0;
  /// Where it hibernates, if anywhere. Only `resume` may change the answer.
  virtual IdleQueue* idle_queue() noexcept = 0;

  /// Begins a wait, which goes on through as many hibernations as it takes. It counts as idle after `allowance`.
  void begin_wait(Duration timeout, Duration allowance, TimePoint moment = now()) noexcept {
    idle_since_ = moment + allowance;
    set_deadline(later(moment, timeout));
  }
  void shorten_wait(TimePoint latest) noexcept { deadline_ = std::min(deadline_, latest); }
  void set_deadline(TimePoint deadline) noexcept {
    deadline_ = deadline;
    reprieves_ = 0;
  }
  /// Asks the kernel, since the netpoller may be behind. If there is input, an `input` event will follow.
  [[nodiscard]] bool has_waiting_input();

  [[nodiscard]] TimePoint idle_since() const noexcept { return idle_since_; }
  [[nodiscard]] TimePoint deadline() const noexcept { return deadline_; }

 private:
  friend class IdleQueue;

  bool step() final;
  bool hibernate(RuntimeCall& call) final;
  bool confirm_timeout();
  bool join_idle_queue(const RuntimeCall& call) noexcept;
  void leave_idle_queue() noexcept;

  /// Ends the present hibernation, or else the next one.
  void interrupt(ReadyList& woken) noexcept;

  TimePoint idle_since_;
  TimePoint deadline_ = never;
  std::uint16_t shard_ = 0;     // of the IdleQueue
  std::uint8_t reprieves_ = 0;  // of the present deadline
  Event event_ = Event::start;
  bool hibernated_ = false;
  bool knows_of_closing_ = false;  // the shard's lock, while it is queued
  bool interrupted_ = false;       // the descriptor's lock
  bool nudged_ = false;            // the descriptor's lock
};

}  // namespace dunlin::detail
