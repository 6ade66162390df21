#pragma once

#include "sched/scheduler.hpp"

namespace dunlin::detail {

[[gnu::noinline]] void admit_with_care(Goroutine& goroutine) noexcept;

/// For a goroutine that is about to run its function. It may park.
inline void admit(Goroutine& goroutine) noexcept {
  if (goroutine.scheduler.machines().admits_with_care() && goroutine.role != Goroutine::Role::library) [[unlikely]]
    admit_with_care(goroutine);
}

/// The same for a Hibernator that has left its wait, and is about to call user code.
void admit_hibernator() noexcept;

/// The part that does not wait for a spare thread, for code that the holder of one may be waiting for.
void begin_user_code(Goroutine& goroutine) noexcept;

}  // namespace dunlin::detail
