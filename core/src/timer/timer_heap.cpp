#include "timer/timer_heap.hpp"

#include <algorithm>
#include <mutex>

namespace dunlin::detail {
namespace {

constexpr std::size_t arity = 4;
constexpr std::size_t expiry_batch = 256;  // a million at once must not keep the P from its sockets
constexpr std::size_t smallest_shrink = 4096;

/// Distant entries come due early, on this grid, and are then moved to their exact time if they are still wanted. Most
/// are not, and a P that woke for each of them would never be idle.
constexpr Duration grid(1 << 27);

}  // namespace

void Timer::schedule(TimePoint deadline, TimerHeap& local) noexcept {
  // Only this P expires its heap, so an entry that is seen here stays. One in another P's heap would wait on that P.
  if (heap_ == &local && due_.load(std::memory_order_relaxed) <= deadline) return;
  unschedule();
  heap_ = &local;
  const std::scoped_lock lock(local.lock_);
  local.insert(*this, deadline);
}

void Timer::leave_heap() noexcept {
  TimerHeap& heap = *std::exchange(heap_, nullptr);
  const std::scoped_lock lock(heap.lock_);
  if (due_.load(std::memory_order_relaxed) != never) heap.remove(index_);
}

void TimerHeap::expire(TimePoint moment, std::size_t most, ReadyList& ready) noexcept {
  clock_ = moment;
  if (next() > moment) return;
  const std::scoped_lock lock(lock_);
  for (std::size_t count = 0; count < expiry_batch && most != 0 && next() <= moment; ++count) {
    Timer& timer = *entries_.front().timer;
    remove(0);
    const auto [state, deadline] = timer.sight();
    if (deadline <= moment) {
      if (!timer.claim(Wake::timeout, state)) continue;
      ready.push(timer);
      --most;
    } else if (deadline != never) {
      insert(timer, deadline);
    }
  }
}

void TimerHeap::insert(Timer& timer, TimePoint deadline) {
  const TimePoint on_grid = deadline - deadline.time_since_epoch() % grid;
  const TimePoint due = on_grid > clock_ + grid ? on_grid : deadline;
  timer.due_.store(due, std::memory_order_relaxed);
  entries_.push_back({due, &timer});
  sift(entries_.size() - 1, {due, &timer});
  next_.store(entries_.front().due, std::memory_order_relaxed);
}

void TimerHeap::remove(std::size_t index) noexcept {
  entries_[index].timer->due_.store(never, std::memory_order_relaxed);
  const Entry last = entries_.back();
  entries_.pop_back();
  if (index < entries_.size()) sift(index, last);
  next_.store(entries_.empty() ? never : entries_.front().due, std::memory_order_relaxed);
  if (entries_.capacity() > smallest_shrink && entries_.size() < entries_.capacity() / 4) entries_.shrink_to_fit();
}

/// Puts `entry` where it belongs, above or below the hole at `index`.
void TimerHeap::sift(std::size_t index, Entry entry) noexcept {
  const auto fill_hole = [&](const Entry& filler) {
    entries_[index] = filler;
    filler.timer->index_ = static_cast<std::uint32_t>(index);
  };
  while (index > 0 && entry.due < entries_[(index - 1) / arity].due) {
    const std::size_t parent = (index - 1) / arity;
    fill_hole(entries_[parent]);
    index = parent;
  }
  for (std::size_t first = index * arity + 1; first < entries_.size(); first = index * arity + 1) {
    std::size_t least = first;
    for (std::size_t child = first + 1; child < std::min(first + arity, entries_.size()); ++child) {
      if (entries_[child].due < entries_[least].due) least = child;
    }
    if (entries_[least].due >= entry.due) break;
    fill_hole(entries_[least]);
    index = least;
  }
  fill_hole(entry);
}

}  // namespace dunlin::detail
