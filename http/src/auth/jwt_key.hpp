// The keys that check a token's signature. This is on OpenSSL alone, since Debian has no JWT library with EdDSA.
#pragma once

#include <dunlin/core/result.hpp>
#include <dunlin/core/secret.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <openssl/types.h>

#include <memory>
#include <vector>

namespace dunlin::http::detail {

/// Any thread may use it.
struct JwtKey {
  static Result<JwtKey> of_secret(Secret secret);
  /// From PEM, a JWK or a JWK Set. A set's other keys, such as those for encryption, are left out.
  static Result<std::vector<JwtKey>> parse(std::string_view text);

  [[nodiscard]] bool has_signed(std::string_view bytes, std::string_view signature) const;

  std::string_view algorithm;
  std::string id = {};
  Secret secret = {};
  std::shared_ptr<EVP_PKEY> public_key = {};
};

}  // namespace dunlin::http::detail
