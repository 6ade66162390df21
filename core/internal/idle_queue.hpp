// A server's hibernating connections, in the order in which they fell idle.
//
// A connection joins when it hibernates and leaves when it wakes, so finding the one to evict, or the next to drain,
// never passes over another. Each P has a list of its own, and a connection usually wakes on the P where it slept.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/list.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <cstddef>
#include <vector>

namespace dunlin::detail {

class SocketRoutine;

/// It must outlive its routines.
class IdleQueue {
 public:
  /// For the caller's runtime.
  IdleQueue();

  /// Interrupts the routine that has been idle longest, if it has been since `latest` or before. Returns since when
  /// that one has been idle either way, or `never` if there is none.
  TimePoint interrupt_longest(TimePoint latest) noexcept;

  /// Interrupts every routine once: now, or when it next hibernates. It yields as it goes.
  void interrupt_all() noexcept;

 private:
  friend class SocketRoutine;

  struct alignas(64) Shard {
    SpinLock lock;                 // taken before a descriptor's
    bool closed = false;           // lock; by interrupt_all
    List<SocketRoutine> routines;  // lock
  };

  std::vector<Shard> shards_;
};

}  // namespace dunlin::detail
