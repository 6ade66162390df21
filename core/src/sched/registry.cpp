#include "sched/registry.hpp"

#include <mutex>
#include <thread>

namespace dunlin::detail {

namespace {

constexpr unsigned records_per_lock = 256;

}  // namespace

void Registry::Free::operator()(Goroutine* goroutine) const noexcept {
  std::destroy_at(goroutine);
  ::operator delete(goroutine);
}

Registry::Record Registry::allocate(Scheduler& scheduler, std::size_t body_size) {
  return Record(::new (::operator new(sizeof(Goroutine) + body_size)) Goroutine(scheduler));
}

Registry::~Registry() {
  for (Shard& shard : shards_) {
    while (!shard.records.empty()) Free()(shard.records.pop_front());
  }
}

Goroutine& Registry::add(Record record, std::size_t hint) noexcept {
  Goroutine* goroutine = record.release();
  goroutine->shard = static_cast<std::uint8_t>(hint % shards_.size());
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
  Free()(&goroutine);
}

// The lock is let go now and then. Each record goes to the back as it is visited, so the ring keeps the place.
void Registry::for_each(FunctionRef<void(Goroutine&)> visit) {
  const std::scoped_lock only_walker(walk_mutex_);
  for (Shard& shard : shards_) {
    std::unique_lock lock(shard.lock);
    if (shard.records.empty()) continue;
    Goroutine end(shard.records.front()->scheduler);
    shard.records.push_back(end);
    for (unsigned count = 1; shard.records.front() != &end; ++count) {
      Goroutine& record = *shard.records.pop_front();
      shard.records.push_back(record);
      if (record.activity.load(std::memory_order_acquire) != Activity::dead) visit(record);
      if (count % records_per_lock != 0) continue;
      lock.unlock();
      std::this_thread::sleep_for(1us);  // a spin lock is not fair
      lock.lock();
    }
    shard.records.remove(end);
  }
}

}  // namespace dunlin::detail
