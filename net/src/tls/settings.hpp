// From options and PEM files to OpenSSL's objects.
#pragma once

#include <dunlin/net/tls.hpp>

#include "tls/openssl.hpp"

namespace dunlin::net::detail {

struct TlsIdentity {
  Openssl<X509> leaf;
  Openssl<STACK_OF(X509)> intermediates;
  Openssl<EVP_PKEY> key;
};

Openssl<SSL_CTX> make_tls_context(const SSL_METHOD* method, net::TlsVersion min_version);

// These two park.
Result<TlsIdentity> load_identity(const Context& ctx, const net::Certificate& files);
/// Returns the authorities that `context` now trusts.
Result<Openssl<STACK_OF(X509)>> trust_authorities(const Context& ctx, SSL_CTX& context, const file::Path& path);

Result<> check_tls_options(std::span<const std::string> protocols, Duration handshake_timeout);

/// ALPN's form of a list: each name after its length.
std::string encode_protocols(std::span<const std::string> protocols);

/// A handshake that resumes a session verifies no certificate, and yields a new ticket; so this is checked apart.
bool peer_has_expired(SSL_SESSION& session) noexcept;

}  // namespace dunlin::net::detail
