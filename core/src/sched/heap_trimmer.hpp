// Gives the heap's free pages back after a crowd of goroutines has left, or of large bodies.
//
// malloc shrinks a heap only from the top, so one block that outlives a million connections keeps all their memory.
#pragma once

#include <dunlin/detail/spin_lock.hpp>

#include <cstddef>

namespace dunlin::detail {

/// Any P may use it.
class HeapTrimmer {
 public:
  /// Takes a count of the goroutines, a few times a second while any run. Trims once half have gone and the fall has
  /// stopped. Returns whether it needs another count even if none runs.
  bool observe(std::size_t goroutines) noexcept;

  /// The same answer, for a count that comes too soon after the last.
  bool is_due(std::size_t goroutines) noexcept;

  /// Takes the total of the process's Allowances, whenever that changes.
  static void note_buffered(std::size_t bytes) noexcept;

  /// malloc_trim leaves the top of a thread's arena alone. Only a large free there gives it back.
  static void trim_own_arena() noexcept;

 private:
  [[nodiscard]] bool crowd_has_left(std::size_t goroutines) const noexcept;
  bool buffers_have_ebbed() noexcept;

  SpinLock lock_;
  std::size_t peak_ = 0;        // lock_; since the last trim
  std::size_t last_ = 0;        // lock_
  unsigned counts_at_ebb_ = 0;  // lock_; in a row
};

}  // namespace dunlin::detail
