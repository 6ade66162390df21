#pragma once

#include <cstdint>
#include <string>

namespace soak {

/// Bytes that depend on their offset and on `seed`, so that a loss, a repeat or another request's bytes show.
inline std::string pattern(std::size_t size, std::uint32_t seed) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) {
    seed = seed * 1'664'525 + 1'013'904'223;
    byte = static_cast<char>(seed >> 24);
  }
  return bytes;
}

}  // namespace soak
