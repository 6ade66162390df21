#include <dunlin/net/tls.hpp>

#include <openssl/x509v3.h>

#include <mutex>

#include "net/internal/conn_access.hpp"
#include "tls/session.hpp"
#include "tls/settings.hpp"
#include "tls/ticket_keys.hpp"

namespace dunlin {
namespace net::detail {

/// What one reading of the files gave.
struct ServerCredentials {
  Openssl<SSL_CTX> context;
  std::vector<TlsIdentity> identities;
};

namespace {

/// For the callbacks of one handshake.
struct ServerOffer {
  const ServerCredentials& credentials;
  TicketKeys ticket_keys;
  std::string protocols;
};

const ServerOffer& offer_of(SSL* ssl) noexcept {
  return *static_cast<const ServerOffer*>(SSL_get_app_data(ssl));
}

/// Of those that fit the name, the first of each key type is offered.
int choose_certificate(SSL* ssl, void* /*data*/) noexcept {
  const auto present = [ssl](const TlsIdentity& identity) {
    return SSL_use_cert_and_key(ssl, identity.leaf.get(), identity.key.get(), identity.intermediates.get(), 1);
  };
  const std::vector<TlsIdentity>& identities = offer_of(ssl).credentials.identities;
  const char* name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  int presented = 0;
  for (auto each = identities.rbegin(); name != nullptr && each != identities.rend(); ++each) {
    if (X509_check_host(each->leaf.get(), name, 0, 0, nullptr) == 1) presented |= present(*each);
  }
  return presented != 0 ? presented : present(identities.front());
}

int choose_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* chosen_size, const unsigned char* offered,
                    unsigned offered_size, void* /*data*/) noexcept {
  const std::string& own = offer_of(ssl).protocols;
  if (own.empty()) return SSL_TLSEXT_ERR_NOACK;
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                                            reinterpret_cast<const unsigned char*>(own.data()),
                                            static_cast<unsigned>(own.size()), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

/// OpenSSL records the name in the session only if a callback accepts it.
int accept_name(SSL* /*ssl*/, int* /*alert*/, void* /*data*/) noexcept {
  return SSL_TLSEXT_ERR_OK;
}

int use_ticket_key(SSL* ssl, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac,
                   int seals) noexcept {
  const TicketKeys& keys = offer_of(ssl).ticket_keys;
  return seals != 0 ? keys.prepare_to_seal(name, iv, cipher, mac) : keys.prepare_to_open(name, iv, cipher, mac);
}

SSL_TICKET_RETURN judge_ticket(SSL* /*ssl*/, SSL_SESSION* session, const unsigned char* /*key_name*/,
                               std::size_t /*key_name_size*/, SSL_TICKET_STATUS status, void* /*data*/) noexcept {
  const bool is_genuine = status == SSL_TICKET_SUCCESS || status == SSL_TICKET_SUCCESS_RENEW;
  if (!is_genuine || peer_has_expired(*session)) return SSL_TICKET_RETURN_IGNORE_RENEW;
  return status == SSL_TICKET_SUCCESS ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
}

/// The names help a client to choose its certificate. Their list has a 16-bit length, and none means any.
void name_authorities(SSL_CTX& context, const STACK_OF(X509) * authorities) {
  constexpr int most_bytes = 60'000;
  int bytes = 0;
  for (int i = 0; i < sk_X509_num(authorities) && bytes <= most_bytes; ++i) {
    X509* authority = sk_X509_value(authorities, i);
    bytes += 2 + i2d_X509_NAME(X509_get_subject_name(authority), nullptr);
    SSL_CTX_add_client_CA(&context, authority);
  }
  if (bytes > most_bytes) SSL_CTX_set_client_CA_list(&context, nullptr);
}

Result<> require_client_certificates(const Context& ctx, SSL_CTX& context, const net::TlsServerOptions& options) {
  const auto authorities = DUNLIN_TRY(trust_authorities(ctx, context, options.client_ca_file));
  name_authorities(context, authorities.get());
  const int insistence = options.client_certificate_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
  SSL_CTX_set_verify(&context, SSL_VERIFY_PEER | insistence, nullptr);
  SSL_CTX_set_session_ticket_cb(&context, nullptr, judge_ticket, nullptr);
  // Without an id, OpenSSL fails the handshake of a verified client that tries to resume.
  constexpr std::array<unsigned char, 1> id{};
  SSL_CTX_set_session_id_context(&context, id.data(), id.size());
  return {};
}

Result<std::shared_ptr<const ServerCredentials>> load_credentials(const Context& ctx,
                                                                  const net::TlsServerOptions& options) {
  auto credentials = std::make_shared<ServerCredentials>();
  for (const net::Certificate& files : options.certificates) {
    TlsIdentity identity = DUNLIN_TRY(load_identity(ctx, files));
    credentials->identities.push_back(std::move(identity));
  }
  credentials->context = make_tls_context(TLS_server_method(), options.min_version);
  SSL_CTX* context = credentials->context.get();
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 1);
  SSL_CTX_set_timeout(context, TicketKeys::period.count());
  SSL_CTX_set_tlsext_ticket_key_evp_cb(context, use_ticket_key);
  SSL_CTX_set_cert_cb(context, choose_certificate, nullptr);
  SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
  SSL_CTX_callback_ctrl(context, SSL_CTRL_SET_TLSEXT_SERVERNAME_CB, reinterpret_cast<void (*)()>(accept_name));
  if (!options.client_ca_file.empty()) DUNLIN_TRY(require_client_certificates(ctx, *context, options));
  return credentials;
}

}  // namespace

struct TlsServerState {
  explicit TlsServerState(net::TlsServerOptions given) : options(std::move(given)) {}

  const net::TlsServerOptions options;
  Mutex mutex;
  std::shared_ptr<const ServerCredentials> credentials;  // mutex
  TicketKeys ticket_keys;                                // mutex
};

Result<> accept_tls(const Context& ctx, TlsServerState& server, net::Conn& conn, const Context& drain,
                    std::span<const std::string> protocols) {
  if (!ConnAccess::is_plain(conn)) return fail(std::errc::invalid_argument, "the connection has TLS already");
  std::unique_lock lock(server.mutex);
  const auto credentials = server.credentials;
  server.ticket_keys.rotate();
  ServerOffer offer{*credentials, server.ticket_keys,
                    encode_protocols(server.options.protocols.empty() ? protocols : server.options.protocols)};
  lock.unlock();

  auto session = std::make_unique<TlsSession>(*credentials->context);
  SSL_set_app_data(session->ssl(), &offer);
  SSL_set_accept_state(session->ssl());
  Socket& socket = ConnAccess::socket(conn);
  Patience patience(server.options.handshake_timeout);
  Result<> agreed =
      patience.wait(ctx, [&](const Context& limit) { return session->await_hello(limit, drain, socket); });
  if (agreed) agreed = session->handshake(ctx, patience, socket);
  if (!agreed) return fail(agreed.error().wrap("TLS handshake"));
  SSL_set_app_data(session->ssl(), nullptr);
  ConnAccess::secure(conn, std::move(session));
  return {};
}

}  // namespace net::detail

namespace net {

Result<TlsServer> TlsServer::load(const Context& ctx, TlsServerOptions options) {
  if (options.certificates.empty()) return fail(std::errc::invalid_argument, "a TLS server needs a certificate");
  DUNLIN_TRY(detail::check_tls_options(options.protocols, options.handshake_timeout));
  TlsServer server(std::make_shared<detail::TlsServerState>(std::move(options)));
  DUNLIN_TRY(server.reload(ctx));
  return server;
}

Result<> TlsServer::reload(const Context& ctx) const {
  auto credentials = DUNLIN_TRY(detail::load_credentials(ctx, state_->options));
  const std::scoped_lock lock(state_->mutex);
  state_->credentials.swap(credentials);
  state_->ticket_keys = {};  // which ends the sessions that an authority since removed had vouched for
  return {};
}

Result<Conn> TlsServer::accept(const Context& ctx, Conn conn) const {
  DUNLIN_TRY(detail::accept_tls(ctx, *state_, conn));
  return conn;
}

const TlsServerOptions& TlsServer::options() const noexcept {
  return state_->options;
}

}  // namespace net
}  // namespace dunlin
