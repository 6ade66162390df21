#pragma once

#include <dunlin/detail/simulated.hpp>

namespace dunlin::net::detail {

/// From now on, OpenSSL's random bytes follow the seed whenever a simulation is under way. They decide the sizes of
/// signatures and tickets, which a seed must repeat.
void seed_openssl_in_simulations();

}  // namespace dunlin::net::detail
