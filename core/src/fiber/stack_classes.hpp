// A pool for each size of stack: the runtime's default, and the powers of two that a goroutine may ask for.
#pragma once

#include <bit>
#include <cstdint>
#include <deque>

#include "fiber/fiber_pool.hpp"

namespace dunlin::detail {

/// Any thread may use it. A pool maps nothing until it is used.
class StackClasses {
 public:
  static constexpr std::size_t smallest = std::size_t{16} << 10;
  static constexpr std::size_t largest = std::size_t{1} << 30;

  /// Zero stands for the default, in both. `size` is at most `largest`.
  static constexpr std::uint8_t class_of(std::size_t size) noexcept {
    return size == 0 ? 0 : static_cast<std::uint8_t>(std::bit_width((size - 1) / smallest) + 1);
  }

  StackClasses(std::size_t default_size, Fiber::Main main) {
    pools_.emplace_back(default_size, main);
    for (std::size_t size = smallest; size <= largest; size *= 2) pools_.emplace_back(size, main);
  }

  FiberPool& operator[](std::uint8_t stack_class) noexcept { return pools_[stack_class]; }
  auto begin() noexcept { return pools_.begin(); }
  auto end() noexcept { return pools_.end(); }

 private:
  std::deque<FiberPool> pools_;
};

}  // namespace dunlin::detail
