#include "auth/jwt_key.hpp"

#include <dunlin/core/defer.hpp>
#include <dunlin/http/json.hpp>

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include "auth/crypto.hpp"

namespace dunlin::http::detail {
namespace {

constexpr int fewest_rsa_bits = 2048;
constexpr std::size_t p256_size = 32;

template <auto release, class T>
auto owning(T* pointer) {
  return std::unique_ptr<T, decltype([](T* held) { release(held); })>(pointer);
}

auto big_number(std::string_view bytes) {
  return owning<BN_free>(BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr));
}

std::unexpected<Error> unusable_key(std::string_view why) {
  ERR_clear_error();
  return dunlin::fail(std::errc::invalid_argument, std::string(why));
}

Result<JwtKey> adopt_key(EVP_PKEY* made) {
  if (made == nullptr) return unusable_key("the key is malformed, or of a kind that is not supported");
  JwtKey key{.algorithm = {}, .public_key = {made, EVP_PKEY_free}};
  std::array<char, 64> curve{};
  if (EVP_PKEY_is_a(made, "RSA") == 1 && EVP_PKEY_get_bits(made) >= fewest_rsa_bits) {
    key.algorithm = "RS256";
  } else if (EVP_PKEY_is_a(made, "ED25519") == 1 || EVP_PKEY_is_a(made, "ED448") == 1) {
    key.algorithm = "EdDSA";
  } else if (EVP_PKEY_get_group_name(made, curve.data(), curve.size(), nullptr) == 1 &&
             std::string_view(curve.data()) == SN_X9_62_prime256v1) {
    key.algorithm = "ES256";
  } else {
    return unusable_key("a key must be RSA of at least 2,048 bits, P-256, Ed25519 or Ed448");
  }
  return key;
}

Result<JwtKey> key_from_pem(std::string_view text) {
  const auto input = owning<BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  if (!text.contains("BEGIN CERTIFICATE"))
    return adopt_key(text.contains("PUBLIC KEY") ? PEM_read_bio_PUBKEY(input.get(), nullptr, nullptr, nullptr)
                                                 : nullptr);
  const auto certificate = owning<X509_free>(PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr));
  return adopt_key(certificate ? X509_get_pubkey(certificate.get()) : nullptr);
}

EVP_PKEY* key_from_parameters(const char* type, OSSL_PARAM_BLD* builder) {
  const auto parameters = owning<OSSL_PARAM_free>(OSSL_PARAM_BLD_to_param(builder));
  const auto context = owning<EVP_PKEY_CTX_free>(EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr));
  EVP_PKEY* key = nullptr;
  if (EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return key;
}

std::string_view text_in(const boost::json::value& jwk, std::string_view name) {
  const boost::json::value* found = jwk.is_object() ? jwk.get_object().if_contains(name) : nullptr;
  return found != nullptr && found->is_string() ? std::string_view(found->get_string()) : "";
}

/// A shared secret is never taken from a JWK, since a key set is public.
EVP_PKEY* public_key_of(const boost::json::value& jwk) {
  const auto bytes = [&jwk](std::string_view name) { return from_base64(text_in(jwk, name)).value_or(""); };
  const std::string_view type = text_in(jwk, "kty");
  const std::string_view curve = text_in(jwk, "crv");
  const auto builder = owning<OSSL_PARAM_BLD_free>(OSSL_PARAM_BLD_new());
  if (type == "RSA") {
    const auto modulus = big_number(bytes("n"));
    const auto exponent = big_number(bytes("e"));
    if (BN_num_bits(exponent.get()) < 2) return nullptr;
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
    return key_from_parameters("RSA", builder.get());
  }
  if (type == "EC" && curve == "P-256") {
    // Some issuers leave out a coordinate's leading zeros.
    const auto padded = [](const std::string& number) {
      return std::string(p256_size - std::min(number.size(), p256_size), '\0') + number;
    };
    const std::string point = '\x04' + padded(bytes("x")) + padded(bytes("y"));
    OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, SN_X9_62_prime256v1, 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
    return key_from_parameters("EC", builder.get());
  }
  if (type != "OKP" || (curve != "Ed25519" && curve != "Ed448")) return nullptr;
  const std::string point = bytes("x");
  return EVP_PKEY_new_raw_public_key(curve == "Ed448" ? EVP_PKEY_ED448 : EVP_PKEY_ED25519, nullptr, bytes_of(point),
                                     point.size());
}

Result<JwtKey> key_from_jwk(const boost::json::value& jwk) {
  JwtKey key = DUNLIN_TRY(adopt_key(public_key_of(jwk)));
  const std::string_view use = text_in(jwk, "use");
  const std::string_view algorithm = text_in(jwk, "alg");
  if ((!use.empty() && use != "sig") || (!algorithm.empty() && algorithm != key.algorithm))
    return unusable_key("the key is not for RS256, ES256 or EdDSA signatures");
  key.id = text_in(jwk, "kid");
  return key;
}

/// A token has the two numbers side by side, and OpenSSL takes them in DER.
std::string ecdsa_in_der(std::string_view signature) {
  if (signature.size() != 2 * p256_size) return {};
  const auto pair = owning<ECDSA_SIG_free>(ECDSA_SIG_new());
  ECDSA_SIG_set0(pair.get(), big_number(signature.substr(0, p256_size)).release(),
                 big_number(signature.substr(p256_size)).release());
  std::string der(static_cast<std::size_t>(std::max(i2d_ECDSA_SIG(pair.get(), nullptr), 0)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_ECDSA_SIG(pair.get(), &end);
  return der;
}

}  // namespace

Result<JwtKey> JwtKey::of_secret(Secret secret) {
  if (secret.reveal().size() < shortest_hmac_key) return unusable_key("the secret must have at least 32 bytes");
  if (secret.reveal().contains("-----BEGIN")) return unusable_key("a PEM key is no secret: put it in public_keys");
  return JwtKey{.algorithm = "HS256", .secret = std::move(secret)};
}

Result<std::vector<JwtKey>> JwtKey::parse(std::string_view text) {
  const Result<boost::json::object> json = http::parse_json<boost::json::object>(text);
  const boost::json::value* set = json ? json->if_contains("keys") : nullptr;
  std::vector<JwtKey> keys;
  if (set == nullptr || !set->is_array()) {
    JwtKey only = DUNLIN_TRY(json ? key_from_jwk(*json) : key_from_pem(text));
    keys.push_back(std::move(only));
    return keys;
  }
  for (const boost::json::value& jwk : set->get_array()) {
    if (Result<JwtKey> key = key_from_jwk(jwk)) keys.push_back(*std::move(key));
  }
  return keys;
}

bool JwtKey::has_signed(std::string_view bytes, std::string_view signature) const {
  if (!public_key) return are_equal_digests(hmac_sha256(secret.reveal(), bytes), signature);
  const std::string proof = algorithm == "ES256" ? ecdsa_in_der(signature) : std::string(signature);
  const auto context = owning<EVP_MD_CTX_free>(EVP_MD_CTX_new());
  const Defer forget([] { ERR_clear_error(); });  // or TLS on this thread would take the error for its own
  return EVP_DigestVerifyInit(context.get(), nullptr, algorithm == "EdDSA" ? nullptr : EVP_sha256(), nullptr,
                              public_key.get()) == 1 &&
         EVP_DigestVerify(context.get(), bytes_of(proof), proof.size(), bytes_of(bytes), bytes.size()) == 1;
}

}  // namespace dunlin::http::detail
