// What the tests' own clients have in common.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace test {

struct Reply {
  /// Empty if there is none. Names are in lower case.
  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : "";
  }

  int status = 0;
  std::multimap<std::string, std::string> headers;
  std::string body;
};

/// In network order.
std::string big_endian(auto number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(static_cast<std::uint64_t>(number) >> (8 * size));
  return bytes;
}

inline std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace test
