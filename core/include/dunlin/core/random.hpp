/// @file
/// Random numbers that a simulation can replay.
#pragma once

#include <cstdint>

namespace dunlin {

/// Returns 64 random bits from the system, or in a simulation from its seed. Use it in place of `std::random_device` to
/// seed a generator: `std::mt19937_64 generator(random_seed());`
[[nodiscard]] std::uint64_t random_seed();

}  // namespace dunlin
