// Fan-out and fan-in: four goroutines search an endless stream, and all stop once there are enough results.

#include <dunlin/core.hpp>

using namespace dunlin;

namespace {

bool is_prime(int number) {
  for (int divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return true;
}

}  // namespace

int main() {
  return run([](const Context& ctx) -> Result<> {
    const Chan<int> candidates;
    const Chan<int> primes;

    // Leaving the scope, by any way, cancels the group and waits for it. So every send and receive takes its Context.
    ErrGroup group(ctx);
    group.go([&](const Context& search) -> Result<> {
      for (int number = 1'000'000;; ++number) DUNLIN_TRY(candidates.send(search, number));
    });
    for (int worker = 0; worker < 4; ++worker) {
      group.go([&](const Context& search) -> Result<> {
        for (;;) {
          const int number = DUNLIN_TRY(candidates.recv(search));
          if (is_prime(number)) DUNLIN_TRY(primes.send(search, number));
        }
      });
    }

    for (int found = 0; found < 10; ++found) {
      const int prime = DUNLIN_TRY(primes.recv(group.context()));
      fmt::print("{}\n", prime);
    }
    return {};
  });
}
