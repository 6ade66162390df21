#pragma once

#include <atomic>

namespace dunlin::detail {

class Director;

/// Null unless a simulation is under way. It is then the process's only runtime.
extern std::atomic<Director*> director;

[[nodiscard]] inline bool is_simulated() noexcept {
  return director.load(std::memory_order_relaxed) != nullptr;
}

}  // namespace dunlin::detail
