// Counting the locks that a thread holds, so that a goroutine does not leave the thread that owns its locks.
#pragma once

#include "core/internal/per_thread.hpp"

namespace dunlin::detail {

/// The calling thread's. `call_once` and a static's initializer count as locks.
DUNLIN_PER_THREAD unsigned& held_locks() noexcept;

/// False if dunlin is a shared library that comes after libc, whose functions then win.
[[nodiscard]] bool locks_are_counted() noexcept;

}  // namespace dunlin::detail
