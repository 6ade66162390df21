// Thread-local state, for code that may change threads.
//
// A compiler takes it that a function stays on one thread, and keeps the address of a thread_local across calls; a
// park is such a call. So each access lives in a function that is neither inlined nor found to be pure.
#pragma once

#if defined(__clang__)
#define DUNLIN_PER_THREAD [[gnu::noinline]]
#else
#define DUNLIN_PER_THREAD [[gnu::noipa]]
#endif

namespace dunlin::detail {

/// Gives a side effect to a DUNLIN_PER_THREAD function that has none, since clang has no `noipa`.
inline void not_pure() noexcept {
  asm volatile("" ::: "memory");
}

}  // namespace dunlin::detail
