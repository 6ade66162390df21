// A goroutine that gives up its stack while its socket is idle.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/hibernator.hpp>
#include <dunlin/detail/socket.hpp>

#include <cstdint>
#include <optional>

namespace dunlin::detail {

/// Start one with `go_hibernating`. No other goroutine may read from its socket.
class SocketRoutine : public Hibernator {
 public:
  /// Why `resume` was called.
  enum class Event : std::uint8_t {
    start,
    input,      // a read may have something to report; if it has not, hibernate again
    stalled,    // bytes that were posted did not all go out; an empty write finishes them or says why not
    timeout,    // the deadline passed
    interrupt,  // `interrupt` was called
  };

  /// Ends the present hibernation, or else the next one. It does not park.
  void interrupt() noexcept;

 protected:
  /// Does the work that there is. Returns the deadline of the hibernation that follows, or nothing to end the routine.
  virtual std::optional<TimePoint> resume(Event event) = 0;
  virtual Socket& socket() noexcept = 0;

 private:
  bool step() final;
  bool hibernate(RuntimeCall& call) final;

  TimePoint deadline_ = never;
  Event event_ = Event::start;
  bool hibernated_ = false;
  bool interrupted_ = false;  // the descriptor's lock
};

}  // namespace dunlin::detail
