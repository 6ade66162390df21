#pragma once

#include "sched/scheduler.hpp"

namespace dunlin::detail {

void admit_with_care(Goroutine& goroutine) noexcept;

inline bool admission_takes_care(const Goroutine& goroutine) noexcept {
  return goroutine.machine->watches_thread_locals() || goroutine.scheduler.machines().is_near_limit();
}

/// For a goroutine that is about to run its function. It may park.
inline void admit(Goroutine& goroutine) noexcept {
  if (admission_takes_care(goroutine) && goroutine.role != Goroutine::Role::library) [[unlikely]]
    admit_with_care(goroutine);
}

/// The same for a Hibernator that has left its wait, and is about to call user code.
void admit_hibernator() noexcept;

}  // namespace dunlin::detail
