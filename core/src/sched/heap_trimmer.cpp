#include "sched/heap_trimmer.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace dunlin::detail {
namespace {

constexpr std::size_t smallest_crowd = 1024;
constexpr std::size_t free_that_shrinks_an_arena = std::size_t{64} << 10;  // glibc's FASTBIN_CONSOLIDATION_THRESHOLD

}  // namespace

void HeapTrimmer::trim_own_arena() noexcept {
  void* volatile block = std::malloc(free_that_shrinks_an_arena);
  std::free(block);
}

bool HeapTrimmer::crowd_has_left(std::size_t goroutines) const noexcept {
  return peak_ >= goroutines + std::max(peak_ / 2, smallest_crowd);
}

bool HeapTrimmer::is_due(std::size_t goroutines) noexcept {
  const std::scoped_lock lock(lock_);
  peak_ = std::max(peak_, goroutines);
  return crowd_has_left(goroutines);
}

bool HeapTrimmer::observe(std::size_t goroutines) noexcept {
  std::unique_lock lock(lock_);
  const bool falling = goroutines < std::exchange(last_, goroutines);
  peak_ = std::max(peak_, goroutines);
  if (!crowd_has_left(goroutines)) return false;
  if (falling) return true;
  peak_ = goroutines;
  lock.unlock();
  trim_own_arena();
  malloc_trim(0);
  return false;
}

}  // namespace dunlin::detail
