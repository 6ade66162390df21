#include "sched/registry.hpp"

#include <mutex>

namespace dunlin::detail {

Registry::~Registry() {
  for (Shard& shard : shards_) {
    while (!shard.records.empty()) delete shard.records.pop_front();
  }
}

Goroutine& Registry::create(Scheduler& scheduler, std::size_t hint) {
  auto* goroutine = new Goroutine(scheduler);
  goroutine->shard = static_cast<std::uint16_t>(hint % shards_.size());
  Shard& shard = shards_[goroutine->shard];
  const std::scoped_lock lock(shard.lock);
  shard.records.push_back(*goroutine);
  return *goroutine;
}

void Registry::destroy(Goroutine& goroutine) noexcept {
  Shard& shard = shards_[goroutine.shard];
  std::unique_lock lock(shard.lock);
  shard.records.remove(goroutine);
  lock.unlock();
  delete &goroutine;
}

void Registry::for_each(FunctionRef<void(Goroutine&)> visit) {
  for (Shard& shard : shards_) {
    const std::scoped_lock lock(shard.lock);
    for (Goroutine* record = shard.records.front(); record != nullptr; record = shard.records.after(*record)) {
      if (record->activity.load(std::memory_order_acquire) != Activity::dead) visit(*record);
    }
  }
}

}  // namespace dunlin::detail
