#include "tls/ticket_keys.hpp"

#include <openssl/core_names.h>
#include <openssl/rand.h>

#include <algorithm>
#include <span>
#include <stdexcept>

namespace dunlin::net::detail {
namespace {

constexpr int ticket_failed = -1;
constexpr int ticket_unknown = 0;
constexpr int ticket_ready = 1;
constexpr int ticket_to_renew = 2;

constexpr std::size_t iv_size = 16;

bool randomize(std::span<unsigned char> bytes) noexcept {
  return RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) == 1;
}

}  // namespace

TicketKeys::Key TicketKeys::Key::make() {
  Key key{.name = {}, .for_cipher = {}, .for_mac = {}, .made = now()};
  if (!randomize(key.name) || !randomize(key.for_cipher) || !randomize(key.for_mac)) {
    throw std::runtime_error("OpenSSL has no random bytes");
  }
  return key;
}

bool TicketKeys::Key::prepare(const unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac,
                              bool seals) const noexcept {
  const std::array digest = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
                             OSSL_PARAM_construct_end()};
  return EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), nullptr, for_cipher.data(), iv, seals ? 1 : 0) == 1 &&
         EVP_MAC_init(mac, for_mac.data(), for_mac.size(), digest.data()) == 1;
}

void TicketKeys::rotate() {
  const TimePoint moment = now();
  if (moment - present_.made >= period) previous_ = std::exchange(present_, Key::make());
  if (moment - previous_.made >= 2 * period) previous_ = present_;
}

int TicketKeys::prepare_to_seal(unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher,
                                EVP_MAC_CTX* mac) const noexcept {
  std::ranges::copy(present_.name, name);
  return randomize({iv, iv_size}) && present_.prepare(iv, cipher, mac, true) ? ticket_ready : ticket_failed;
}

// A client of TLS 1.3 uses a ticket once, and gets another only if it is renewed.
int TicketKeys::prepare_to_open(const unsigned char* name, const unsigned char* iv, EVP_CIPHER_CTX* cipher,
                                EVP_MAC_CTX* mac) const noexcept {
  for (const Key* key : {&present_, &previous_}) {
    if (std::equal(key->name.begin(), key->name.end(), name)) {
      return key->prepare(iv, cipher, mac, false) ? ticket_to_renew : ticket_failed;
    }
  }
  return ticket_unknown;
}

}  // namespace dunlin::net::detail
