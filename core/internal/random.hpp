#pragma once

#include <dunlin/core/random.hpp>

#include "core/internal/per_thread.hpp"

namespace dunlin::detail {

/// SplitMix64.
constexpr std::uint64_t next_random(std::uint64_t& state) noexcept {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// From the calling thread's generator. It is for ids and fair choices, and not for secrets.
DUNLIN_PER_THREAD std::uint64_t quick_random() noexcept;
DUNLIN_PER_THREAD void seed_quick_random(std::uint64_t seed) noexcept;

}  // namespace dunlin::detail
