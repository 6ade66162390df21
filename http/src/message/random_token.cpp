#include "message/random_token.hpp"

#include <dunlin/core/local.hpp>
#include <dunlin/core/random.hpp>
#include <dunlin/detail/simulated.hpp>

#include <fmt/format.h>

#include <random>

namespace dunlin::http::detail {

std::string random_token() {
  static constinit const PerThread<std::mt19937_64> generator([] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  });
  const auto half = [] { return dunlin::detail::is_simulated() ? random_seed() : (*generator)(); };
  const std::uint64_t first = half();
  return fmt::format("{:016x}{:016x}", first, half());
}

}  // namespace dunlin::http::detail
