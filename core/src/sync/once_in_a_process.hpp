#pragma once

#include <dunlin/core/mutex.hpp>

namespace dunlin::detail {

/// Locks for work that a process may do only once. A simulation gets no chance to switch here, because the first seed
/// to do the work would then differ from its own replay.
[[nodiscard]] inline std::unique_lock<Mutex> lock_for_one_time_work(Mutex& mutex) {
  if (!mutex.try_lock()) mutex.lock();
  return {mutex, std::adopt_lock};
}

}  // namespace dunlin::detail
