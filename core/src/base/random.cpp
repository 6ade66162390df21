#include "core/internal/random.hpp"

#include <random>

#include "base/director.hpp"

namespace dunlin {
namespace detail {
namespace {

DUNLIN_THREAD_LOCAL(quick_state, std::uint64_t);

}  // namespace

constinit std::atomic<Director*> director{nullptr};

std::uint64_t quick_random() noexcept {
  if (quick_state.value == 0) [[unlikely]]
    quick_state.value = random_seed();
  return next_random(quick_state.value);
}

void seed_quick_random(std::uint64_t seed) noexcept {
  quick_state.value = seed;
}

}  // namespace detail

std::uint64_t random_seed() {
  if (detail::Director* simulation = detail::director) return simulation->draw();
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace dunlin
