#pragma once

#include <dunlin/core/time.hpp>

#include <ctime>

namespace dunlin::detail {

inline timespec to_timespec(Duration duration) noexcept {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {.tv_sec = seconds.count(), .tv_nsec = (duration - seconds).count()};
}

}  // namespace dunlin::detail
