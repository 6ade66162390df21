// libFuzzer's way in to the property that DUNLIN_PROPERTY names.

#include <algorithm>
#include <cstdint>

#include "fuzz/properties.hpp"

namespace {

const fuzz::Property& chosen() {
  return *std::ranges::find(fuzz::properties(), std::string_view(DUNLIN_PROPERTY), &fuzz::Property::name);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, capacity);
  std::string input(data, size);
  std::mt19937 random(seed);
  chosen().mutate(input, random);
  return input.copy(data, capacity);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen().check({data, size});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
