// A pool for each size of stack.
//
// A full stack is a thread's 8 MiB. Stacks that far apart each need a page of page table, which doubles the cost of a
// parked goroutine. So those that no handler started are *of the crowd*: they get a full stack while there are few,
// and otherwise a small one.
#pragma once

#include <bit>
#include <cstdint>
#include <deque>

#include "fiber/fiber_pool.hpp"

namespace dunlin::detail {

/// Any thread may use it. A pool maps nothing until it is used.
class StackClasses {
 public:
  static constexpr std::uint8_t full = 0;
  static constexpr std::uint8_t crowd = 1;

  // A goroutine may also ask for a power of two between these.
  static constexpr std::size_t smallest = std::size_t{16} << 10;
  static constexpr std::size_t largest = std::size_t{1} << 30;

  static constexpr std::uint8_t class_of(std::size_t size) noexcept {
    return static_cast<std::uint8_t>(std::bit_width((size - 1) / smallest) + 2);
  }

  static bool suits(const Fiber& fiber, std::uint8_t stack_class) noexcept {
    return fiber.stack_class == stack_class || (fiber.stack_class == full && stack_class == crowd);
  }

  /// A `size` other than zero takes the place of both the full and the small one.
  StackClasses(std::size_t size, Fiber::Main main);

  /// Null when the process is out of address space.
  Fiber* get(std::uint8_t stack_class);

  StackShedder& shedder() noexcept { return shedder_; }
  FiberPool& operator[](std::uint8_t stack_class) noexcept { return pools_[stack_class]; }
  auto begin() noexcept { return pools_.begin(); }
  auto end() noexcept { return pools_.end(); }

 private:
  const bool has_two_sizes_;
  const std::size_t most_full_;
  std::atomic_flag has_told_of_shortage_;
  StackShedder shedder_;
  std::deque<FiberPool> pools_;
};

}  // namespace dunlin::detail
