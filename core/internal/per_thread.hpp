// Thread-local state, for code that may change threads.
//
// A compiler takes it that a function stays on one thread, and keeps the address of a thread_local across calls; a
// park is such a call. So each access lives in a function that is neither inlined nor found to be pure.
#pragma once

#include <cstddef>

#if defined(__clang__)
#define DUNLIN_PER_THREAD [[gnu::noinline]]
#else
#define DUNLIN_PER_THREAD [[gnu::noipa]]
#endif

/// Defines `name.value`, which starts as zero. The library has no plain `thread_local`, since the runtime would take
/// that for one of the program's, and watch it. A value that needs a constructor or a destructor is a PerThread.
#define DUNLIN_THREAD_LOCAL(name, ...)                                   \
  constinit thread_local ::dunlin::detail::Unpadded<__VA_ARGS__> name{}; \
  [[gnu::init_priority(101)]] const ::dunlin::detail::OwnThreadLocal name##_is_own(&(name), sizeof(name))

namespace dunlin::detail {

/// All are aligned alike, so that the linker leaves no gap between them that could be a variable of the program's.
template <class T>
struct alignas(16) Unpadded {
  T value;
};

struct OwnThreadLocal {
  OwnThreadLocal(const void* address, std::size_t bytes) noexcept;

  std::ptrdiff_t offset;  // from the thread pointer
  std::size_t size;
  const OwnThreadLocal* next;
};

/// The calling thread's value of a pointer of the initial-exec model, which is at the same offset in every thread. The
/// thread pointer is read each time, as in a DUNLIN_PER_THREAD function, but there is no call.
inline void* load_pointer(const OwnThreadLocal& variable) noexcept {
  void* value = nullptr;
  if (variable.offset == 0) return value;  // the program's earliest constructors may run before `variable`'s
#if defined(__x86_64__)
  asm volatile("movq %%fs:(%1), %0" : "=r"(value) : "r"(variable.offset) : "memory");
#else
  asm volatile("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]" : "=&r"(value) : "r"(variable.offset) : "memory");
#endif
  return value;
}

/// Calls `fn(argument)` when the calling thread ends, in turn with the destructors of its `thread_local`s.
void at_thread_exit(void (*fn)(void*), void* argument) noexcept;

/// Gives a side effect to a DUNLIN_PER_THREAD function that has none, since clang has no `noipa`.
inline void not_pure() noexcept {
  asm volatile("" ::: "memory");
}

}  // namespace dunlin::detail
