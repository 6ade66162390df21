#pragma once

#include <dunlin/core/time.hpp>

#include <ctime>

namespace dunlin::detail {

/// For the runtime's own threads.
inline TimePoint real_now() noexcept {
  return std::chrono::steady_clock::now();
}

inline timespec to_timespec(Duration duration) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {.tv_sec = seconds.count(), .tv_nsec = (duration - seconds).count()};
}

}  // namespace dunlin::detail
