// Counting the locks that a thread holds, so that a goroutine does not leave the thread that owns its locks.
#pragma once

#include "core/internal/per_thread.hpp"

namespace dunlin::detail {

/// The calling thread's. `call_once` and a static's initializer count as locks.
DUNLIN_PER_THREAD unsigned& held_locks() noexcept;

/// Set in that count by late_thread_locals.cpp. It keeps a thread as a lock does, but nobody can be waiting for it.
inline constexpr unsigned late_use = 1U << 30;

[[nodiscard]] inline bool others_may_wait_for(unsigned locks) noexcept {
  return locks % late_use != 0;
}

/// False if dunlin is a shared library that comes after libc, whose functions then win.
[[nodiscard]] bool locks_are_counted() noexcept;

}  // namespace dunlin::detail
