#pragma once

#include <dunlin/detail/http_namespace.hpp>

#include <openssl/evp.h>

#include <span>
#include <string>

namespace dunlin::http::detail {

inline std::string in_base64(std::span<const std::byte> bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

}  // namespace dunlin::http::detail
