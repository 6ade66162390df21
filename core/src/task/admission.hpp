#pragma once

#include "sched/scheduler.hpp"

namespace dunlin::detail {

void admit_with_care(Goroutine& goroutine) noexcept;

/// For a goroutine that is about to run its function. It may park.
inline void admit(Goroutine& goroutine) noexcept {
  if (goroutine.machine->watches_thread_locals() || goroutine.scheduler.machines().is_near_limit()) [[unlikely]]
    admit_with_care(goroutine);
}

}  // namespace dunlin::detail
