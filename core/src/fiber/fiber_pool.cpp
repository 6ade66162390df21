#include "fiber/fiber_pool.hpp"

#include <algorithm>
#include <array>
#include <mutex>

namespace dunlin::detail {
namespace {

constexpr std::size_t trim_batch = 256;  // under a millisecond

}  // namespace

FiberPool::~FiberPool() {
  destroy(idle_);
}

Fiber* FiberPool::get(std::size_t most) {
  if (const std::scoped_lock lock(lock_); !idle_.empty()) {
    Fiber* fiber = idle_.front()->list_previous;
    idle_.remove(*fiber);
    --size_;
    untouched_ = std::min(untouched_, size_);
    condemned_ = std::min(condemned_, size_);
    return fiber;
  }
  if (existing_.load(std::memory_order_relaxed) >= most) return nullptr;
  const std::optional<Stack> stack = arena_.allocate();
  if (!stack) return nullptr;
  Fiber& fiber = Fiber::create(*stack, main_);
  fiber.pool = this;
  fiber.stack_class = stack_class_;
  shedder_.add(fiber);
  existing_.fetch_add(1, std::memory_order_relaxed);
  return &fiber;
}

void FiberPool::put(Fiber& fiber) noexcept {
  const std::scoped_lock lock(lock_);
  idle_.push_back(fiber);
  ++size_;
}

bool FiberPool::empty() noexcept {
  const std::scoped_lock lock(lock_);
  return size_ == 0;
}

void FiberPool::age() noexcept {
  const std::scoped_lock lock(lock_);
  condemned_ = std::exchange(untouched_, size_);
}

bool FiberPool::trim() noexcept {
  List<Fiber> batch;
  std::unique_lock lock(lock_);
  const std::size_t count = std::min(condemned_, trim_batch);
  for (std::size_t i = 0; i < count; ++i) batch.push_back(*idle_.pop_front());
  size_ -= count;
  untouched_ -= std::min(untouched_, count);
  condemned_ -= count;
  const bool more = condemned_ != 0;
  lock.unlock();
  destroy(batch);
  return more;
}

void FiberPool::destroy(List<Fiber>& fibers) noexcept {
  while (!fibers.empty()) {
    std::array<Stack, trim_batch> stacks;
    std::size_t count = 0;
    while (count < stacks.size() && !fibers.empty()) {
      Fiber& fiber = *fibers.pop_front();
      shedder_.remove(fiber);
      stacks[count++] = fiber.destroy();
    }
    existing_.fetch_sub(count, std::memory_order_relaxed);
    arena_.release({stacks.data(), count});
  }
}

}  // namespace dunlin::detail
