// What must hold of each parser, whatever its input. A seeded test and libFuzzer check the same properties.
#pragma once

#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

struct Property {
  /// Changes `input` a little, with the seeds and the words.
  void mutate(std::string& input, std::mt19937& random) const;

  std::string_view name;
  /// Throws if the property does not hold. Returns whether the parser found anything in `input`.
  bool (*check)(std::string_view input);
  std::vector<std::string_view> seeds;
  std::vector<std::string_view> words;
};

std::span<const Property> properties();

}  // namespace fuzz
