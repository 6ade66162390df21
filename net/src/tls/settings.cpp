#include "tls/settings.hpp"

#include <openssl/x509v3.h>

#include "core/internal/log.hpp"
#include "tls/seeded_random.hpp"

namespace dunlin::net::detail {
namespace {

constexpr std::size_t largest_pem_file = std::size_t{16} << 20;

std::unexpected<Error> bad_file(const file::Path& path, std::string_view why) {
  ERR_clear_error();
  return fail(std::errc::invalid_argument, printable(fmt::format("{}: {}", path.native(), why)));
}

Openssl<BIO> reader_of_text(const std::string& text) {
  return own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

/// Without it, OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

Result<Openssl<STACK_OF(X509)>> load_certificates(const Context& ctx, const file::Path& path) {
  const std::string text = DUNLIN_TRY(file::read(ctx, path, {.max_size = largest_pem_file}));
  const Openssl<BIO> source = reader_of_text(text);
  Openssl<STACK_OF(X509)> all = own(sk_X509_new_null());
  ERR_clear_error();
  while (X509* next = PEM_read_bio_X509_AUX(source.get(), nullptr, no_passphrase, nullptr))
    sk_X509_push(all.get(), next);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return bad_file(path, fmt::format("a certificate is damaged ({})", take_openssl_error()));
  }
  if (sk_X509_num(all.get()) == 0) return bad_file(path, "it holds no PEM certificate");
  // This fills each one's cache of extensions. Left to the first handshake, it is published by an atomic that TSan
  // cannot see, and a second handshake seems to race.
  for (int i = 0; i < sk_X509_num(all.get()); ++i) X509_check_purpose(sk_X509_value(all.get(), i), -1, 0);
  ERR_clear_error();
  return all;
}

}  // namespace

Openssl<SSL_CTX> make_tls_context(const SSL_METHOD* method, net::TlsVersion min_version) {
  if (dunlin::detail::is_simulated()) seed_openssl_in_simulations();
  Openssl<SSL_CTX> context = own(SSL_CTX_new(method));
  SSL_CTX_set_min_proto_version(context.get(), min_version == net::TlsVersion::v1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context.get(), "ECDHE+AESGCM:ECDHE+CHACHA20");  // for 1.2; all of 1.3's are of this kind
  // Without renegotiation a write needs no read, which is what lets the two directions run apart. `encrypt` has the
  // one exception.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  return context;
}

Result<TlsIdentity> load_identity(const Context& ctx, const net::Certificate& files) {
  if (files.cert_file.empty() || files.key_file.empty()) {
    return fail(std::errc::invalid_argument, "a TLS certificate needs both a cert_file and a key_file");
  }
  TlsIdentity identity;
  identity.intermediates = DUNLIN_TRY(load_certificates(ctx, files.cert_file));
  identity.leaf.reset(sk_X509_shift(identity.intermediates.get()));

  const std::string text = DUNLIN_TRY(file::read(ctx, files.key_file, {.max_size = largest_pem_file}));
  identity.key.reset(PEM_read_bio_PrivateKey(reader_of_text(text).get(), nullptr, no_passphrase, nullptr));
  if (!identity.key) {
    return bad_file(files.key_file, text.contains("ENCRYPTED") ? "the key has a passphrase; use an unencrypted key"
                                                               : "it holds no PEM key");
  }
  if (X509_check_private_key(identity.leaf.get(), identity.key.get()) != 1) {
    return bad_file(files.key_file, "it is not the key of the first certificate in " + files.cert_file.native());
  }
  // A key that is too weak is found now, and not at each handshake.
  ERR_clear_error();
  if (SSL_CTX_use_cert_and_key(own(SSL_CTX_new(TLS_method())).get(), identity.leaf.get(), identity.key.get(),
                               identity.intermediates.get(), 1) != 1) {
    return bad_file(files.cert_file, take_openssl_error().message());
  }
  return identity;
}

Result<Openssl<STACK_OF(X509)>> trust_authorities(const Context& ctx, SSL_CTX& context, const file::Path& path) {
  Openssl<STACK_OF(X509)> authorities = DUNLIN_TRY(load_certificates(ctx, path));
  X509_STORE* store = SSL_CTX_get_cert_store(&context);
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);  // whatever is in the file is trusted, root or not
  for (int i = 0; i < sk_X509_num(authorities.get()); ++i)
    X509_STORE_add_cert(store, sk_X509_value(authorities.get(), i));
  return authorities;
}

Result<> check_tls_options(std::span<const std::string> protocols, Duration handshake_timeout) {
  constexpr std::size_t longest_protocol = 255;
  if (handshake_timeout <= 0s) return fail(std::errc::invalid_argument, "handshake_timeout must be above zero");
  for (const std::string& protocol : protocols) {
    if (protocol.empty() || protocol.size() > longest_protocol) {
      return fail(std::errc::invalid_argument, "an ALPN protocol's name must be 1 to 255 bytes long");
    }
  }
  return {};
}

std::string encode_protocols(std::span<const std::string> protocols) {
  std::string encoded;
  for (const std::string& protocol : protocols) encoded += static_cast<char>(protocol.size()) + protocol;
  return encoded;
}

bool peer_has_expired(SSL_SESSION& session) noexcept {
  const X509* peer = SSL_SESSION_get0_peer(&session);
  return peer != nullptr && X509_cmp_current_time(X509_get0_notAfter(peer)) <= 0;
}

}  // namespace dunlin::net::detail
