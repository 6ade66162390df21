#include <dunlin/core/blocking.hpp>
#include <dunlin/detail/simulated.hpp>
#include <dunlin/net/tls.hpp>

#include <openssl/x509v3.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/internal/log.hpp"
#include "net/internal/conn_access.hpp"
#include "tls/session.hpp"
#include "tls/settings.hpp"

namespace dunlin {
namespace net::detail {

/// The latest session with each server. It keeps and gives copies, because OpenSSL marks a connection's own as spent.
class SessionCache {
 public:
  void keep(const std::string& server, const SSL_SESSION& session) {
    Openssl<SSL_SESSION> copy(SSL_SESSION_dup(&session));
    const std::scoped_lock lock(mutex_);
    if (sessions_.size() >= most_sessions && !sessions_.contains(server)) sessions_.clear();
    sessions_[server].swap(copy);
  }

  Openssl<SSL_SESSION> find(const std::string& server) {
    const std::scoped_lock lock(mutex_);
    const auto found = sessions_.find(server);
    if (found == sessions_.end() || !found->second || peer_has_expired(*found->second)) return nullptr;
    return Openssl<SSL_SESSION>(SSL_SESSION_dup(found->second.get()));
  }

  void forget(const std::string& server) {
    const std::scoped_lock lock(mutex_);
    sessions_.erase(server);
  }

 private:
  static constexpr std::size_t most_sessions = 1024;

  std::mutex mutex_;  // not a Mutex, because `keep` runs inside OpenSSL, where nothing may park
  std::map<std::string, Openssl<SSL_SESSION>> sessions_;
};

struct TlsClientState {
  net::TlsClientOptions options;
  Mutex mutex;
  Openssl<SSL_CTX> context;  // set once, under mutex
  SessionCache sessions;
};

namespace {

/// Tickets come after the handshake, so a connection keeps this.
struct TicketAddress {
  std::shared_ptr<TlsClientState> client;
  std::string server;
};

int keep_session(SSL* ssl, SSL_SESSION* session) noexcept {
  const auto& address = *static_cast<const TicketAddress*>(SSL_get_app_data(ssl));
  address.client->sessions.keep(address.server, *session);
  return 0;
}

/// `SSL_CTX_set_default_verify_paths` ignores every failure, and a passing shortage would then last as long as the
/// context.
Result<> trust_the_system(SSL_CTX& context) {
  const char* chosen = secure_getenv(X509_get_default_cert_file_env());
  ERR_clear_error();
  SSL_CTX_load_verify_file(&context, chosen != nullptr ? chosen : X509_get_default_cert_file());
  const unsigned long failure = ERR_peek_error();
  SSL_CTX_set_default_verify_dir(&context);
  SSL_CTX_set_default_verify_store(&context);
  ERR_clear_error();

  const int number = ERR_SYSTEM_ERROR(failure) ? ERR_GET_REASON(failure) : 0;
  if (number != EMFILE && number != ENFILE && number != ENOMEM) return {};
  return fail(system_error(number).wrap("read the system's CA certificates"));
}

Result<Openssl<SSL_CTX>> make_client_context(const Context& ctx, const net::TlsClientOptions& options) {
  Openssl<SSL_CTX> context = make_tls_context(TLS_client_method(), options.min_version);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
  SSL_CTX_sess_set_new_cb(context.get(), keep_session);
  SSL_CTX_set_verify(context.get(), options.insecure_skip_verify ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);
  const std::string protocols = encode_protocols(options.protocols);
  SSL_CTX_set_alpn_protos(context.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                          static_cast<unsigned>(protocols.size()));

  if (!options.certificate.cert_file.empty() || !options.certificate.key_file.empty()) {
    const TlsIdentity identity = DUNLIN_TRY(load_identity(ctx, options.certificate));
    SSL_CTX_use_cert_and_key(context.get(), identity.leaf.get(), identity.key.get(), identity.intermediates.get(), 1);
  }
  if (!options.ca_file.empty()) {
    DUNLIN_TRY(trust_authorities(ctx, *context, options.ca_file));
  } else if (!options.insecure_skip_verify) {
    DUNLIN_TRY(blocking([&] { return trust_the_system(*context); }));
  }
  return context;
}

Result<SSL_CTX*> context_of(const Context& ctx, TlsClientState& client) {
  DUNLIN_TRY(client.mutex.lock(ctx));
  const std::scoped_lock lock(std::adopt_lock, client.mutex);
  if (!client.context) client.context = DUNLIN_TRY(make_client_context(ctx, client.options));
  return client.context.get();
}

/// The system's authorities take 35 ms to read and 0.8 MB to hold, so all clients that have no options share them.
const std::shared_ptr<TlsClientState>& default_client() {
  static const auto* const shared = new std::shared_ptr(std::make_shared<TlsClientState>());  // it outlives OpenSSL
  return *shared;
}

bool expect_host(SSL* ssl, std::string host) {
  if (host.ends_with('.')) host.pop_back();
  // To OpenSSL, no name means any name, and a leading dot any name below it.
  if (host.empty() || host.starts_with('.') || host.contains('\0')) return false;
  X509_VERIFY_PARAM* checks = SSL_get0_param(ssl);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.substr(0, host.find('%')).c_str()) == 1) return true;  // and no SNI
  // An authority's limits on names need not cover the Common Name, so that names no host (RFC 9110, section 4.3.4).
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) == 1 &&
         SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data()) == 1;
}

}  // namespace
}  // namespace net::detail

namespace net {

using detail::ConnAccess;

TlsClient::TlsClient() : state_(detail::default_client()) {}

// Inline, these draw a false -Wmaybe-uninitialized from g++ 12 wherever options are written in nested braces.
TlsClient::TlsClient(const TlsClient& other) noexcept = default;
TlsClient& TlsClient::operator=(const TlsClient& other) noexcept = default;
TlsClient::~TlsClient() = default;

Result<TlsClient> TlsClient::load(const Context& ctx, TlsClientOptions options) {
  DUNLIN_TRY(detail::check_tls_options(options.protocols, options.handshake_timeout));
  TlsClient client;
  client.state_ = std::make_shared<detail::TlsClientState>();
  client.state_->options = std::move(options);
  DUNLIN_TRY(detail::context_of(ctx, *client.state_));
  return client;
}

Result<Conn> TlsClient::connect(const Context& ctx, Conn conn, std::string_view host,
                                std::span<const std::string> protocols) const {
  if (!ConnAccess::is_plain(conn)) return fail(std::errc::invalid_argument, "the connection has TLS already");
  const TlsClientOptions& options = state_->options;
  if (!options.server_name.empty()) host = options.server_name;
  SSL_CTX* context = DUNLIN_TRY(detail::context_of(ctx, *state_));

  const std::string server = fmt::format("{} {}", host, conn.remote_address().port());
  auto session =
      std::make_unique<detail::TlsSession>(*context, std::make_shared<detail::TicketAddress>(state_, server));
  if (!detail::expect_host(session->ssl(), std::string(host)) && !options.insecure_skip_verify) {
    return fail(std::errc::invalid_argument,
                fmt::format("TLS needs a host to verify, and \"{}\" is not a host name or an IP address",
                            detail::printable(host)));
  }
  if (!protocols.empty()) {
    DUNLIN_TRY(detail::check_tls_options(protocols, options.handshake_timeout));
    std::vector<std::string> allowed = options.protocols;
    std::erase_if(allowed,
                  [&](const std::string& each) { return std::ranges::find(protocols, each) == protocols.end(); });
    const std::string offer = detail::encode_protocols(allowed.empty() ? protocols : allowed);
    SSL_set_alpn_protos(session->ssl(), reinterpret_cast<const unsigned char*>(offer.data()),
                        static_cast<unsigned>(offer.size()));
  }
  // A ticket has the real time in it, and may be from an earlier seed.
  if (dunlin::detail::is_simulated()) state_->sessions.forget(server);
  if (const auto earlier = state_->sessions.find(server)) SSL_set_session(session->ssl(), earlier.get());
  SSL_set_connect_state(session->ssl());
  const Result<> agreed =
      session->handshake(ctx, detail::Patience(options.handshake_timeout), ConnAccess::socket(conn));
  if (!agreed) {
    state_->sessions.forget(server);  // some servers fail each handshake that offers one
    return fail(agreed.error().wrap(fmt::format("TLS handshake with {}", detail::printable(host))));
  }
  ConnAccess::secure(conn, std::move(session));
  return conn;
}

}  // namespace net
}  // namespace dunlin
