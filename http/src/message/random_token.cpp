#include "message/random_token.hpp"

#include <fmt/format.h>

#include <random>

#include "core/internal/per_thread.hpp"

namespace dunlin::http::detail {

DUNLIN_PER_THREAD std::string random_token() {
  thread_local const auto generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::make_unique<std::mt19937_64>(seed);
  }();
  return fmt::format("{:016x}{:016x}", (*generator)(), (*generator)());
}

}  // namespace dunlin::http::detail
