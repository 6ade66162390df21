#include "codec/ws/keys.hpp"

#include <dunlin/core/local.hpp>

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <stdexcept>

#include "message/base64.hpp"
#include "message/syntax.hpp"

namespace dunlin::http::detail::ws {
namespace {

void fill_at_random(std::span<std::byte> bytes) {
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) != 1) {
    throw std::runtime_error("OpenSSL has no random bytes");
  }
}

}  // namespace

std::string make_handshake_key() {
  std::array<std::byte, 16> nonce{};
  fill_at_random(nonce);
  return in_base64(nonce);
}

bool is_handshake_key(std::string_view key) noexcept {
  constexpr std::size_t digits = 22;
  return key.size() == digits + 2 && key.ends_with("==") &&
         std::ranges::all_of(key.substr(0, digits), [](char c) { return is_alphanumeric(c) || c == '+' || c == '/'; });
}

std::string answer_to_key(std::string_view key) {
  const std::string salted = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  if (SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(), digest.data()) == nullptr) {
    throw std::runtime_error("OpenSSL has no SHA-1, which the WebSocket handshake needs");
  }
  return in_base64(std::as_bytes(std::span(digest)));
}

// A call of RAND_bytes costs about as much for one key as for hundreds.
MaskKey make_mask_key() {
  static constinit const PerThread<std::pair<std::array<MaskKey, 128>, std::size_t>> stock;
  auto& [keys, left] = *stock;
  if (left == 0) {
    fill_at_random(std::as_writable_bytes(std::span(keys)));
    left = keys.size();
  }
  return keys[--left];
}

}  // namespace dunlin::http::detail::ws
