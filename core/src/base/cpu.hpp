// What the runtime assumes of the processor and the compiler.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstddef>

#include "core/internal/per_thread.hpp"

#if !defined(__x86_64__) && !defined(__aarch64__)
#error "dunlin runs on x86-64 and arm64"
#endif

#if defined(__has_feature)
#define DUNLIN_HAS_FEATURE(name) __has_feature(name)
#else
#define DUNLIN_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || DUNLIN_HAS_FEATURE(address_sanitizer)
#define DUNLIN_ASAN 1
#endif
#if defined(__SANITIZE_THREAD__) || DUNLIN_HAS_FEATURE(thread_sanitizer)
#define DUNLIN_TSAN 1
#endif

namespace dunlin::detail {

inline constexpr std::size_t cache_line = 64;

/// Orders a store before a later load.
inline void full_fence() noexcept {
#if defined(DUNLIN_TSAN) && defined(__aarch64__)
  asm volatile("dmb ish" ::: "memory");
#elif defined(DUNLIN_TSAN)
  // TSan refuses fences. On x86 a locked instruction on a private word is one, and adds no edge between threads.
  std::atomic<int> word{0};
  word.fetch_add(1);
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");  // `yield` takes no time on a core that has one thread
#endif
}

/// Waits for a thread that is a few instructions from done. If it is not, the kernel has paused it: give way.
template <class Done>
void spin_until(Done done) noexcept {
  constexpr unsigned spins_before_yielding = 100;
  for (unsigned spins = 0; !done(); ++spins) {
    if (spins < spins_before_yielding) {
      cpu_relax();
    } else {
      sched_yield();
    }
  }
}

/// Adds to a counter that one thread writes and others read, without a locked instruction.
template <class T>
void bump(std::atomic<T>& counter, std::type_identity_t<T> amount = 1) noexcept {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_release);
}

}  // namespace dunlin::detail
