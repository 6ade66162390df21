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

// [local]
inline Local<std::string> current_user;

void remember_user(std::string_view name) {
  *current_user = name;  // no other goroutine sees this value
}
// [/local]

}  // namespace ordinary_page
