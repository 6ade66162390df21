#pragma once

#include <dunlin/net.hpp>

#include <openssl/x509.h>

#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {

/// A new certificate authority, whose files last as long as it does.
class Authority {
 public:
  enum class Keys : bool { ecdsa, ed25519 };

  explicit Authority(Keys kind = Keys::ecdsa);

  /// `names` are as OpenSSL writes them. Issuing for a subject again replaces its files.
  [[nodiscard]] net::Certificate issue(const std::string& subject = "localhost",
                                       const std::string& names = "DNS:localhost,IP:127.0.0.1",
                                       std::chrono::seconds life = 1h) const;
  [[nodiscard]] file::Path file() const { return folder_ / "authority.pem"; }

  /// One for localhost, unless the options have certificates.
  [[nodiscard]] net::TlsServer server(const Context& ctx, net::TlsServerOptions options = {}) const;
  /// One that trusts this authority alone.
  [[nodiscard]] net::TlsClient client(const Context& ctx, net::TlsClientOptions options = {}) const;

 private:
  Keys kind_;
  TempFolder folder_;
  std::shared_ptr<EVP_PKEY> key_;
  std::shared_ptr<X509> root_;
};

}  // namespace test
