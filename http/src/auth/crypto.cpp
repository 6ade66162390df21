#include "auth/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <stdexcept>

#include "message/base64.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail {
namespace {

unsigned char* room_of(std::string& text) noexcept {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

// A digest of zeros would equal any other that had failed.
std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (SHA256(bytes_of(bytes), bytes.size(), room_of(digest)) == nullptr)
    throw std::runtime_error("OpenSSL cannot make a SHA-256");
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(bytes), bytes.size(), room_of(digest),
           nullptr) == nullptr)
    throw std::runtime_error("OpenSSL cannot make an HMAC");
  return digest;
}

bool are_equal_digests(std::string_view a, std::string_view b) noexcept {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string in_base64url(std::string_view bytes) {
  std::string text = in_base64(std::as_bytes(std::span(bytes)));
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  static constexpr Alphabet digits("+/-_");
  while (text.ends_with('=')) text.remove_suffix(1);
  if (!digits.spells(text) || text.size() % 4 == 1) return std::nullopt;
  std::string padded(text);
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((text.size() + 3) / 4 * 4, 'A');
  std::string bytes(padded.size() / 4 * 3, '\0');
  EVP_DecodeBlock(room_of(bytes), bytes_of(padded), static_cast<int>(padded.size()));
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace dunlin::http::detail
