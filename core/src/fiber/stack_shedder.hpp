// Giving back the pages below a suspended fiber, which a deep call has left resident.
//
// Nothing cheap tells which stacks have been deep, so each is shed once it has rested for a while, and the busy ones
// now and then. A fiber may be resumed meanwhile; as with a Lease, the busy side has no locked instruction:
//
//   the resumer   says that it runs,         light fence,   waits while it is being shed;
//   the shedder   says that it is shedding,  heavy fence,   looks whether the fiber runs.
#pragma once

#include <dunlin/core/time.hpp>

#include <mutex>
#include <span>
#include <vector>

#include "base/barrier.hpp"
#include "fiber/fiber.hpp"

namespace dunlin::detail {

/// Any thread may use it.
class StackShedder {
 public:
  static constexpr Duration period = 500ms;

  void add(Fiber& fiber);
  void remove(Fiber& fiber) noexcept;

  /// Does under a millisecond of work. Returns when to call again, which is `never` unless some fiber runs.
  TimePoint step(TimePoint moment) noexcept;

 private:
  void shed(std::span<Fiber* const> batch) const noexcept;

  const Barrier barrier_;
  std::mutex mutex_;
  std::vector<Fiber*> fibers_;  // mutex_
  std::size_t unvisited_ = 0;   // mutex_; a pass goes from the last to the first, so that `remove` hides none from it
  std::size_t passes_ = 0;      // mutex_
  bool has_left_some_ = false;  // mutex_; in this pass
  TimePoint due_;               // mutex_
};

}  // namespace dunlin::detail
