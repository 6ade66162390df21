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

void shrink_after_crowd(auto& items) {
  if (items.capacity() > smallest_shrink && items.size() < items.capacity() / 4) items.shrink_to_fit();
}

}  // namespace

void Timer::join_heap(TimePoint deadline, TimerHeap& local) noexcept {
  unschedule(local);
  heap_ = local.number_;
  const std::scoped_lock lock(local.lock_);
  local.insert(*this, deadline);
}

void Timer::leave_heap(TimerHeap& local) noexcept {
  TimerHeap& heap = *local.family_[std::exchange(heap_, no_heap)];
  const std::scoped_lock lock(heap.lock_);
  const TimePoint due = due_.load(std::memory_order_relaxed);
  if (due == overdue) {
    heap.remove_overdue(index_);
  } else if (due != never) {
    heap.remove(index_);
  }
}

void TimerHeap::expire(TimePoint moment, std::size_t most, ReadyList& ready) noexcept {
  clock_ = moment;
  if (next() > moment) return;
  const std::scoped_lock lock(lock_);
  for (std::size_t count = 0; count < expiry_batch && most != 0 && next() <= moment; ++count) {
    Timer& timer = *entries_.front().timer;
    remove(0);
    if (timer.urgency_.load(std::memory_order_relaxed) == Urgency::can_wait && timer.sight().deadline <= moment) {
      timer.due_.store(Timer::overdue, std::memory_order_relaxed);
      timer.index_ = static_cast<std::uint32_t>(overdue_.size());
      overdue_.push_back(&timer);
      has_overdue_.store(true, std::memory_order_relaxed);
    } else if (claim_or_insert(timer, ready)) {
      --most;
    }
  }
}

void TimerHeap::take_overdue(std::size_t most, ReadyList& ready) noexcept {
  if (!has_overdue()) return;
  const std::scoped_lock lock(lock_);
  for (; most != 0 && !overdue_.empty(); --most) {
    Timer& timer = *overdue_.back();
    remove_overdue(timer.index_);
    claim_or_insert(timer, ready);
  }
}

/// For a Timer that has just been taken out. Returns whether it was claimed.
bool TimerHeap::claim_or_insert(Timer& timer, ReadyList& ready) {
  const auto [state, deadline] = timer.sight();
  if (deadline > clock_) {
    if (deadline != never) insert(timer, deadline);
    return false;
  }
  if (!timer.claim(Wake::timeout, state)) return false;
  ready.push(timer);
  return true;
}

void TimerHeap::remove_overdue(std::size_t index) noexcept {
  overdue_[index]->due_.store(never, std::memory_order_relaxed);
  overdue_[index] = overdue_.back();
  overdue_[index]->index_ = static_cast<std::uint32_t>(index);
  overdue_.pop_back();
  has_overdue_.store(!overdue_.empty(), std::memory_order_relaxed);
  shrink_after_crowd(overdue_);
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
  shrink_after_crowd(entries_);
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
