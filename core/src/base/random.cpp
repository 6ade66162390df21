#include "core/internal/random.hpp"

#include <random>
#include <utility>

#include "base/director.hpp"

namespace dunlin {
namespace detail {
namespace {

/// It draws one number ahead. The CPU cannot guess which way a select goes, and would wait for the arithmetic.
struct Generator {
  std::uint64_t state;
  std::uint64_t next;
};

DUNLIN_THREAD_LOCAL(generator, Generator);

}  // namespace

constinit std::atomic<Director*> director{nullptr};

std::uint64_t quick_random() noexcept {
  if (generator.value.state == 0) [[unlikely]]
    seed_quick_random(random_seed());
  return std::exchange(generator.value.next, next_random(generator.value.state));
}

void seed_quick_random(std::uint64_t seed) noexcept {
  generator.value.state = seed;
  generator.value.next = next_random(generator.value.state);
}

}  // namespace detail

std::uint64_t random_seed() {
  if (detail::Director* simulation = detail::director) return simulation->draw();
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace dunlin
