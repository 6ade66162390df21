#pragma once

#include <dunlin/core/time.hpp>

#include "core/internal/random.hpp"

namespace dunlin::detail {

/// The standard distributions differ between libraries, and a seed should mean the same with each.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) noexcept : state_(seed) {}

  std::uint64_t bits() noexcept { return next_random(state_); }
  std::uint64_t below(std::uint64_t limit) noexcept { return bits() % limit; }
  bool one_in(std::uint64_t count) noexcept { return below(count) == 0; }
  bool chance(double share) noexcept { return static_cast<double>(bits() >> 11) * 0x1p-53 < share; }
  Duration between(Duration least, Duration most) noexcept {
    return least + Duration(below(static_cast<std::uint64_t>((most - least).count()) + 1));
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) noexcept {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace dunlin::detail
