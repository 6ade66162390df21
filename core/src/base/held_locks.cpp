// dunlin defines libc's lock functions itself, and each passes its call on. The linker's --wrap would be simpler, but
// would miss the locks of shared libraries.
//
// A condition variable needs nothing here: its wait blocks the thread, and the count is the same afterwards.
#include "base/held_locks.hpp"

#include <dunlin/core/defer.hpp>

#include <cxxabi.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "base/next_symbol.hpp"

namespace dunlin::detail {
namespace {

[[gnu::tls_model("initial-exec")]] DUNLIN_THREAD_LOCAL(lock_count, unsigned);

int count_lock(int result) noexcept {
  if (result == 0 || result == EOWNERDEAD) ++lock_count.value;
  return result;
}

/// Some programs unlock what another thread has locked.
int count_unlock(int result) noexcept {
  if (result == 0 && others_may_wait_for(lock_count.value)) --lock_count.value;
  return result;
}

/// The first word of a static's guard. Compiled code reads its first byte, and nothing else.
enum GuardBits : int { guard_is_done = 1, guard_is_taken = 1 << 8, guard_is_awaited = 1 << 16 };

std::atomic_ref<int> word_of(abi::__guard* guard) noexcept {
  return std::atomic_ref(*reinterpret_cast<int*>(guard));
}

void end_initializer(abi::__guard* guard, int outcome) noexcept {
  count_unlock(0);
  if ((word_of(guard).exchange(outcome) & guard_is_awaited) != 0)
    syscall(SYS_futex, guard, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace

unsigned& held_locks() noexcept {
  not_pure();
  return lock_count.value;
}

bool locks_are_counted() noexcept {
  auto* volatile lock = pthread_mutex_lock;  // whichever the loader chose
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const unsigned before = held_locks();
  lock(&mutex);
  const bool counted = held_locks() != before;
  pthread_mutex_unlock(&mutex);
  return counted;
}

}  // namespace dunlin::detail

// NOLINTBEGIN(bugprone-macro-parentheses, readability-*): libc's and the ABI's names

#define DUNLIN_LOCK(name, parameters, ...)                             \
  DUNLIN_INTERPOSE int name parameters {                               \
    return dunlin::detail::count_lock(DUNLIN_NEXT(name)(__VA_ARGS__)); \
  }
#define DUNLIN_UNLOCK(name, parameters)                           \
  DUNLIN_INTERPOSE int name parameters {                          \
    return dunlin::detail::count_unlock(DUNLIN_NEXT(name)(lock)); \
  }

// clang-format off
DUNLIN_LOCK(pthread_mutex_lock, (pthread_mutex_t* lock) noexcept, lock)
DUNLIN_LOCK(pthread_mutex_trylock, (pthread_mutex_t* lock) noexcept, lock)
DUNLIN_LOCK(pthread_mutex_timedlock, (pthread_mutex_t* lock, const timespec* end) noexcept, lock, end)
DUNLIN_LOCK(pthread_mutex_clocklock, (pthread_mutex_t* lock, clockid_t id, const timespec* end) noexcept, lock, id, end)
DUNLIN_UNLOCK(pthread_mutex_unlock, (pthread_mutex_t* lock) noexcept)

DUNLIN_LOCK(pthread_rwlock_rdlock, (pthread_rwlock_t* lock) noexcept, lock)
DUNLIN_LOCK(pthread_rwlock_wrlock, (pthread_rwlock_t* lock) noexcept, lock)
DUNLIN_LOCK(pthread_rwlock_tryrdlock, (pthread_rwlock_t* lock) noexcept, lock)
DUNLIN_LOCK(pthread_rwlock_trywrlock, (pthread_rwlock_t* lock) noexcept, lock)
DUNLIN_LOCK(pthread_rwlock_timedrdlock, (pthread_rwlock_t* lock, const timespec* end) noexcept, lock, end)
DUNLIN_LOCK(pthread_rwlock_timedwrlock, (pthread_rwlock_t* lock, const timespec* end) noexcept, lock, end)
DUNLIN_LOCK(pthread_rwlock_clockrdlock,
            (pthread_rwlock_t* lock, clockid_t id, const timespec* end) noexcept, lock, id, end)
DUNLIN_LOCK(pthread_rwlock_clockwrlock,
            (pthread_rwlock_t* lock, clockid_t id, const timespec* end) noexcept, lock, id, end)
DUNLIN_UNLOCK(pthread_rwlock_unlock, (pthread_rwlock_t* lock) noexcept)

DUNLIN_LOCK(pthread_spin_lock, (pthread_spinlock_t* lock) noexcept, lock)
DUNLIN_LOCK(pthread_spin_trylock, (pthread_spinlock_t* lock) noexcept, lock)
DUNLIN_UNLOCK(pthread_spin_unlock, (pthread_spinlock_t* lock) noexcept)

DUNLIN_LOCK(mtx_lock, (mtx_t* lock), lock)
DUNLIN_LOCK(mtx_trylock, (mtx_t* lock), lock)
DUNLIN_LOCK(mtx_timedlock, (mtx_t* lock, const timespec* end), lock, end)
DUNLIN_UNLOCK(mtx_unlock, (mtx_t* lock))

DUNLIN_LOCK(ftrylockfile, (FILE* lock) noexcept, lock)
// clang-format on

DUNLIN_INTERPOSE void flockfile(FILE* stream) noexcept {
  DUNLIN_NEXT(flockfile)(stream);
  dunlin::detail::count_lock(0);
}

DUNLIN_INTERPOSE void funlockfile(FILE* stream) noexcept {
  DUNLIN_NEXT(funlockfile)(stream);
  dunlin::detail::count_unlock(0);
}

DUNLIN_INTERPOSE int pthread_once(pthread_once_t* once, void (*fn)()) {
  dunlin::detail::count_lock(0);
  const dunlin::Defer end([] { dunlin::detail::count_unlock(0); });
  return DUNLIN_NEXT(pthread_once)(once, fn);
}

DUNLIN_INTERPOSE void call_once(once_flag* once, void (*fn)()) {
  pthread_once(reinterpret_cast<pthread_once_t*>(once), fn);  // as glibc's does, but by a name that cannot be replaced
}

// clang links TSan's own guard functions into the executable, so there the linker has to redirect the calls.
#ifdef DUNLIN_WRAP_GUARDS
#define DUNLIN_GUARD(name) __wrap___cxa_guard_##name
#else
#define DUNLIN_GUARD(name) __cxa_guard_##name
#endif

// These three are written out, since with -static-libstdc++ there are no others to call.
namespace __cxxabiv1 {

DUNLIN_INTERPOSE [[gnu::weak]] int DUNLIN_GUARD(acquire)(__guard* guard) {
  using namespace dunlin::detail;
  const int saved_errno = errno;
  for (int seen = 0; !word_of(guard).compare_exchange_strong(seen, guard_is_taken); seen = 0) {
    if (seen == guard_is_done) return 0;
    if ((seen & guard_is_awaited) != 0 ||
        word_of(guard).compare_exchange_strong(seen, guard_is_taken | guard_is_awaited)) {
      syscall(SYS_futex, guard, FUTEX_WAIT_PRIVATE, guard_is_taken | guard_is_awaited, nullptr);
      errno = saved_errno;
    }
  }
  count_lock(0);
  return 1;
}

DUNLIN_INTERPOSE [[gnu::weak]] void DUNLIN_GUARD(release)(__guard* guard) noexcept {
  dunlin::detail::end_initializer(guard, dunlin::detail::guard_is_done);
}

DUNLIN_INTERPOSE [[gnu::weak]] void DUNLIN_GUARD(abort)(__guard* guard) noexcept {
  dunlin::detail::end_initializer(guard, 0);
}

}  // namespace __cxxabiv1

// NOLINTEND(bugprone-macro-parentheses, readability-*)
