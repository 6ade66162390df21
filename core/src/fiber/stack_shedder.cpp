#include "fiber/stack_shedder.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace dunlin::detail {
namespace {

constexpr std::size_t visits_per_step = 2048;
constexpr std::size_t sheds_per_step = 256;
constexpr Duration pause_between_steps = 50ms;
constexpr std::size_t passes_per_shed_of_the_busy = 16;

}  // namespace

void StackShedder::add(Fiber& fiber) {
  const std::scoped_lock lock(mutex_);
  fiber.place = static_cast<std::uint32_t>(fibers_.size());
  fibers_.push_back(&fiber);
}

void StackShedder::remove(Fiber& fiber) noexcept {
  const std::scoped_lock lock(mutex_);
  (fibers_[fiber.place] = fibers_.back())->place = fiber.place;
  fibers_.pop_back();
  unvisited_ = std::min(unvisited_, fibers_.size());
}

TimePoint StackShedder::step(TimePoint moment) noexcept {
  if (!barrier_.is_asymmetric()) return never;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return moment + pause_between_steps;
  if (moment < due_) return due_;
  if (unvisited_ == 0) {
    unvisited_ = fibers_.size();
    has_left_some_ = false;
    ++passes_;
  }

  std::array<Fiber*, sheds_per_step> batch{};
  std::size_t count = 0;
  for (std::size_t visits = 0; unvisited_ != 0 && visits < visits_per_step && count < batch.size(); ++visits) {
    Fiber& fiber = *fibers_[--unvisited_];
    Fiber::Rest rest = fiber.rest.load(std::memory_order_relaxed);
    if (rest == Fiber::Rest::lasting || (rest == Fiber::Rest::brief && passes_ % passes_per_shed_of_the_busy == 0)) {
      batch[count++] = &fiber;
    } else if (rest == Fiber::Rest::brief) {
      fiber.rest.compare_exchange_strong(rest, Fiber::Rest::lasting, std::memory_order_relaxed);
      has_left_some_ = true;
    }
  }
  if (count != 0) shed({batch.data(), count});
  due_ = moment + (unvisited_ != 0 ? pause_between_steps : period);
  return unvisited_ != 0 || has_left_some_ ? due_ : never;
}

void StackShedder::shed(std::span<Fiber* const> batch) const noexcept {
  for (Fiber* fiber : batch) fiber->is_shedding.store(true, std::memory_order_relaxed);
  const bool is_fenced = barrier_.heavy();
  const std::ptrdiff_t page = getpagesize();
  for (Fiber* fiber : batch) {
    Fiber::Rest rest = fiber->rest.load(std::memory_order_relaxed);
    if (is_fenced && rest != Fiber::Rest::running && fiber->rest.compare_exchange_strong(rest, Fiber::Rest::shed)) {
      const std::ptrdiff_t unused = static_cast<char*>(fiber->context) - fiber->stack.bottom;
      if (unused >= page && fiber->holds(fiber->context)) {
        madvise(fiber->stack.bottom, static_cast<std::size_t>(unused / page * page), MADV_DONTNEED);
      }
    }
    fiber->is_shedding.store(false, std::memory_order_release);  // pairs with Fiber::switch_to
  }
}

}  // namespace dunlin::detail
