#include "message/random_token.hpp"

#include <fmt/format.h>

#include "core/internal/random.hpp"

namespace dunlin::http::detail {

std::string random_token() {
  const std::uint64_t first = quick_random();
  return fmt::format("{:016x}{:016x}", first, quick_random());
}

}  // namespace dunlin::http::detail
