// Fibers between goroutines. They stay suspended in their main loop with their pages resident, which makes reuse free,
// until a trim finds that they are not needed.
#pragma once

#include <dunlin/detail/list.hpp>
#include <dunlin/detail/spin_lock.hpp>

#include <cstddef>

#include "fiber/fiber.hpp"
#include "fiber/stack_arena.hpp"
#include "fiber/stack_shedder.hpp"

namespace dunlin::detail {

/// All the fibers with stacks of one size. Any thread may use it.
class FiberPool {
 public:
  FiberPool(std::uint8_t stack_class, std::size_t stack_size, Fiber::Main main, StackShedder& shedder) noexcept
      : arena_(stack_size), stack_class_(stack_class), main_(main), shedder_(shedder) {}
  FiberPool(const FiberPool&) = delete;
  FiberPool& operator=(const FiberPool&) = delete;
  ~FiberPool();

  [[nodiscard]] bool empty() noexcept;

  /// Null when the process is out of address space; or if none is idle, and `most` exist already.
  Fiber* get(std::size_t most = SIZE_MAX);
  void put(Fiber& fiber) noexcept;

  /// Condemns the fibers that no `get` has needed since the last call.
  void age() noexcept;

  /// Gives back the memory of a batch of condemned fibers. Returns whether more are waiting.
  bool trim() noexcept;

  /// Gives back the memory of `fibers`, which are not in the pool.
  void destroy(List<Fiber>& fibers) noexcept;

 private:
  StackArena arena_;
  const std::uint8_t stack_class_;
  const Fiber::Main main_;
  StackShedder& shedder_;
  std::atomic<std::size_t> existing_{0};
  SpinLock lock_;
  List<Fiber> idle_;           // lock_; the most recently used is last
  std::size_t size_ = 0;       // lock_
  std::size_t untouched_ = 0;  // lock_; the lowest size_ since the last call of age
  std::size_t condemned_ = 0;  // lock_
};

/// One P's fibers of one size, in front of their pool.
class FiberCache {
 public:
  explicit FiberCache(FiberPool& pool) noexcept : pool_(pool) {}
  FiberCache(const FiberCache&) = delete;
  FiberCache& operator=(const FiberCache&) = delete;
  ~FiberCache() { trim(); }

  /// Null if the cache is empty.
  Fiber* get() noexcept {
    Fiber* fiber = fibers_.pop_front();
    if (fiber != nullptr) --size_;
    return fiber;
  }

  void put(Fiber& fiber) noexcept {
    if (fiber.pool != &pool_ || size_ == capacity) {
      fiber.pool->put(fiber);
      return;
    }
    fibers_.push_front(fiber);
    ++size_;
  }

  /// Gives back all of them, in use lately or not.
  void trim() noexcept {
    pool_.destroy(fibers_);
    size_ = 0;
  }

 private:
  static constexpr std::size_t capacity = 32;

  FiberPool& pool_;
  List<Fiber> fibers_;
  std::size_t size_ = 0;
};

}  // namespace dunlin::detail
