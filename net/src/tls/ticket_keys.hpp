// The keys that seal a server's session tickets.
//
// Whoever gets hold of one can read the TLS 1.2 sessions whose tickets it sealed. OpenSSL's own key lasts as long as
// the SSL_CTX does, which may be months. Here a key seals tickets for one period, opens them for one more, and is
// dropped at the first handshake after that.
#pragma once

#include <dunlin/core/time.hpp>

#include <array>

#include "tls/openssl.hpp"

namespace dunlin::net::detail {

/// A value: each handshake takes a copy, and so needs no lock.
class TicketKeys {
 public:
  /// Also how long a ticket lasts.
  static constexpr std::chrono::seconds period = 1h;

  /// Replaces the keys that are too old.
  void rotate();

  /// For the callback of `SSL_CTX_set_tlsext_ticket_key_evp_cb`, whose arguments and results these are.
  int prepare_to_seal(unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac) const noexcept;
  int prepare_to_open(const unsigned char* name, const unsigned char* iv, EVP_CIPHER_CTX* cipher,
                      EVP_MAC_CTX* mac) const noexcept;

 private:
  struct Key {
    static Key make();
    bool prepare(const unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac, bool seals) const noexcept;

    std::array<unsigned char, 16> name;
    std::array<unsigned char, 32> for_cipher;
    std::array<unsigned char, 32> for_mac;
    TimePoint made;
  };

  Key present_ = Key::make();
  Key previous_ = present_;
};

}  // namespace dunlin::net::detail
