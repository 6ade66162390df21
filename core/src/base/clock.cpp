#include "base/clock.hpp"

namespace dunlin {

TimePoint now() noexcept {
  return std::chrono::steady_clock::now();
}

}  // namespace dunlin
