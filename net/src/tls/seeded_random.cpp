#include "tls/seeded_random.hpp"

#include <dunlin/core/local.hpp>
#include <dunlin/core/time.hpp>

#include <openssl/rand.h>

#include <algorithm>
#include <utility>

#include "core/internal/random.hpp"

// Its replacement is a provider, which can be chosen only before OpenSSL's first use.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace dunlin::net::detail {
namespace {

/// OpenSSL draws some bytes only once in a process. So the stream starts afresh in each turn of a goroutine, from the
/// wall clock, which follows the seed.
unsigned char seeded_byte() {
  static constinit const PerThread<std::pair<WallTime, std::uint64_t>> of_thread;
  auto& [turn, state] = *of_thread;
  if (std::exchange(turn, wall_now()) != wall_now())
    state = static_cast<std::uint64_t>(turn.time_since_epoch().count());
  return static_cast<unsigned char>(dunlin::detail::next_random(state));
}

}  // namespace

void seed_openssl_in_simulations() {
  static constexpr auto fill = [](unsigned char* bytes, int count) {
    if (!dunlin::detail::is_simulated()) return RAND_OpenSSL()->bytes(bytes, count);
    std::generate_n(bytes, count, seeded_byte);
    return 1;
  };
  static const RAND_METHOD method{RAND_OpenSSL()->seed, fill, nullptr,
                                  RAND_OpenSSL()->add,  fill, RAND_OpenSSL()->status};
  [[maybe_unused]] static const int once = RAND_set_rand_method(&method);
}

}  // namespace dunlin::net::detail

#pragma GCC diagnostic pop
