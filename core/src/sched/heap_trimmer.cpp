#include "sched/heap_trimmer.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace dunlin::detail {
namespace {

constexpr std::size_t smallest_crowd = 1024;
constexpr std::size_t free_that_shrinks_an_arena = std::size_t{64} << 10;  // glibc's FASTBIN_CONSOLIDATION_THRESHOLD

/// Once malloc has freed one large block it takes the next from an arena, whose top it then keeps up to 64 MB of. Fixed
/// thresholds stop that.
constexpr int smallest_mapped_block = 2 << 20;
constexpr std::size_t smallest_flood = std::size_t{4} << 20;
constexpr unsigned counts_that_end_a_flood = 10;

struct Flood {
  std::atomic<std::size_t> level{0};
  std::atomic<std::size_t> peak{0};  // zero unless there has been one since the last trim
  std::atomic<bool> was_high{false};
  std::atomic_flag has_tuned_malloc;
};

constinit Flood buffers;

}  // namespace

// Calls that race may leave a figure a little out of date, which only moves a trim.
void HeapTrimmer::note_buffered(std::size_t bytes) noexcept {
  buffers.level.store(bytes, std::memory_order_relaxed);
  const std::size_t peak = buffers.peak.load(std::memory_order_relaxed);
  if (bytes < std::max(peak / 2, smallest_flood)) return;
  buffers.was_high.store(true, std::memory_order_relaxed);
  if (bytes > peak) buffers.peak.store(bytes, std::memory_order_relaxed);
  if (buffers.has_tuned_malloc.test_and_set()) return;
  mallopt(M_MMAP_THRESHOLD, smallest_mapped_block);  // NOLINT(concurrency-mt-unsafe): it takes malloc's lock
  mallopt(M_TRIM_THRESHOLD, smallest_mapped_block);  // NOLINT(concurrency-mt-unsafe)
}

bool HeapTrimmer::buffers_have_ebbed() noexcept {
  const bool is_high = buffers.was_high.exchange(false) || buffers.level >= buffers.peak / 2;
  counts_at_ebb_ = is_high ? 0 : counts_at_ebb_ + 1;
  if (counts_at_ebb_ < counts_that_end_a_flood) return false;
  buffers.peak = buffers.level >= smallest_flood ? buffers.level.load() : 0;
  return true;
}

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
  return crowd_has_left(goroutines) || buffers.level < buffers.peak / 2;
}

bool HeapTrimmer::observe(std::size_t goroutines) noexcept {
  std::unique_lock lock(lock_);
  const bool falling = goroutines < std::exchange(last_, goroutines);
  peak_ = std::max(peak_, goroutines);
  if (!buffers_have_ebbed()) {
    if (!crowd_has_left(goroutines)) return buffers.level < buffers.peak / 2;
    if (falling) return true;
  }
  peak_ = goroutines;
  lock.unlock();
  trim_own_arena();
  malloc_trim(0);
  return false;
}

}  // namespace dunlin::detail
