#include "core/internal/idle_queue.hpp"

#include <dunlin/core/go.hpp>
#include <dunlin/core/stats.hpp>

#include <algorithm>
#include <mutex>

#include "core/internal/socket_routine.hpp"
#include "sched/park.hpp"

namespace dunlin::detail {
namespace {

constexpr unsigned interrupts_per_turn = 64;

}  // namespace

IdleQueue::IdleQueue() : shards_(std::max<std::size_t>(stats().procs, 1)) {}

TimePoint IdleQueue::interrupt_longest(TimePoint latest) noexcept {
  const RuntimeCall call;
  const auto since = [](const Shard& shard) {
    return shard.routines.empty() ? never : shard.routines.front()->idle_since_;
  };
  Shard& shard = *std::ranges::min_element(shards_, {}, [&](Shard& each) {
    const std::scoped_lock lock(each.lock);
    return since(each);
  });

  ReadyList woken;
  std::unique_lock lock(shard.lock);
  const TimePoint longest = since(shard);
  if (longest <= latest) shard.routines.pop_front()->interrupt(woken);
  lock.unlock();
  ready(call, woken);
  return longest;
}

void IdleQueue::interrupt_all() noexcept {
  const auto interrupt_some = [](Shard& shard) {
    const RuntimeCall call;
    ReadyList woken;
    std::unique_lock lock(shard.lock);
    shard.closed = true;
    for (unsigned count = 0; count < interrupts_per_turn && !shard.routines.empty(); ++count) {
      SocketRoutine& routine = *shard.routines.pop_front();
      routine.knows_of_closing_ = true;
      routine.interrupt(woken);
    }
    const bool more = !shard.routines.empty();
    lock.unlock();
    ready(call, woken);
    return more;
  };
  for (Shard& shard : shards_) {
    while (interrupt_some(shard)) yield();
  }
}

}  // namespace dunlin::detail
