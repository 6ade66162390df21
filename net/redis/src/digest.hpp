#pragma once

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <string>
#include <string_view>

namespace dunlin::redis::detail {

/// In hexadecimal, as the server names a script.
inline std::string sha1_of(std::string_view text) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace dunlin::redis::detail
