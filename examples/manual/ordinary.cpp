// The code of docs/ordinary-cpp.md.

#include <dunlin/core.hpp>

#include <random>

namespace ordinary_page {

using namespace dunlin;

// [harmless]
int roll_a_die() {
  static const PerThread<std::mt19937> generator([] { return std::mt19937(std::random_device()()); });
  return std::uniform_int_distribution(1, 6)(*generator);
}
// [/harmless]

}  // namespace ordinary_page
