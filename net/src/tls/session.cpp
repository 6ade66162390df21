// A session's life: the handshake, what it settled, and the close.
#include "tls/session.hpp"

#include <dunlin/detail/hooks.hpp>

#include <poll.h>
#include <sys/socket.h>

#include <mutex>

#include "core/internal/kernel.hpp"
#include "net/internal/grace.hpp"
#include "tls/seeded_random.hpp"

namespace dunlin::net::detail {
namespace {

std::string subject_of(const X509& certificate) {
  const Openssl<BIO> text = own(BIO_new(BIO_s_mem()));
  X509_NAME_print_ex(text.get(), X509_get_subject_name(&certificate), 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  char* start = nullptr;
  const long size = BIO_get_mem_data(text.get(), &start);
  return {start, start + size};
}

std::string der_of(const X509& certificate) {
  std::string der(static_cast<std::size_t>(std::max(i2d_X509(&certificate, nullptr), 0)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_X509(&certificate, &end);
  return der;
}

bool has_finished(const Socket& peer) {
  const auto ask = [](int fd) {
    pollfd polled{.fd = fd, .events = POLLRDHUP, .revents = 0};
    return kernel.poll(&polled, 1, 0);
  };
  return peer.control(ask) != 0U;
}

}  // namespace

const BIO_METHOD* TlsSession::buffer_method() {
  static const BIO_METHOD* const shared = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "dunlin");
    BIO_meth_set_read_ex(method, [](BIO* bio, char* bytes, std::size_t size, std::size_t* count) noexcept {
      auto& self = *static_cast<TlsSession*>(BIO_get_data(bio));
      *count = self.may_read_ ? self.received_.take({bytes, size}) : 0;
      BIO_clear_retry_flags(bio);
      if (*count == 0) BIO_set_retry_read(bio);
      return *count == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(method, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) noexcept {
      static_cast<TlsSession*>(BIO_get_data(bio))->unsent_.append({bytes, size});
      *count = size;
      return 1;
    });
    BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) -> long { return command == BIO_CTRL_FLUSH ? 1 : 0; });
    return method;
  }();
  return shared;
}

TlsSession::TlsSession(SSL_CTX& context, std::shared_ptr<void> owner)
    : owner_(std::move(owner)), ssl_(own(SSL_new(&context))) {
  if (is_simulated()) seed_openssl_in_simulations();
  BIO* bio = own(BIO_new(buffer_method())).release();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl(), bio, bio);
  SSL_set_app_data(ssl(), owner_.get());
}

Result<> TlsSession::await_hello(const Context& ctx, const Context& drain, Socket& socket) {
  const Result<std::size_t> count = socket.read(with_cancel_of(ctx, drain), received_);
  // A server that is behind must not spend a millisecond on each client that has given up.
  if (count)
    return received_.view().starts_with(SSL3_RT_HANDSHAKE) && has_finished(socket) ? fail(Errc::eof) : Result<>();
  if (!drain.done()) return fail(count.error());
  return socket.read(ctx.with_timeout(grace_in_drain()), received_) ? Result<>() : fail(Errc::eof);
}

// Nobody else has the session yet, so it takes no lock.
Result<> TlsSession::handshake(const Context& ctx, Patience patience, Socket& socket) {
  for (;;) {
    may_read_ = true;
    ERR_clear_error();
    const int status = SSL_get_error(ssl(), SSL_do_handshake(ssl()));
    may_read_ = false;
    Result<> step;
    if (status != SSL_ERROR_NONE && status != SSL_ERROR_WANT_READ) step = fail(take_openssl_error());

    // After a failure this is the alert that says why.
    const Result<> sent = unsent_.empty() ? Result<>() : socket.write(patience.limit(ctx), unsent_.view());
    unsent_.reset();
    if (received_.empty()) received_.reset();
    if (!step && SSL_get_verify_mode(ssl()) != SSL_VERIFY_NONE && SSL_get_verify_result(ssl()) != X509_V_OK) {
      return fail(step.error(), fmt::format("the peer's certificate is not trusted: {}",
                                            X509_verify_cert_error_string(SSL_get_verify_result(ssl()))));
    }
    DUNLIN_TRY(step);
    DUNLIN_TRY(sent);
    if (status == SSL_ERROR_NONE) return {};
    DUNLIN_TRY(patience.wait(ctx, [&](const Context& limit) { return socket.read(limit, received_); }));
  }
}

net::TlsInfo TlsSession::info() const {
  // A client's session is replaced when a ticket comes. A server's is settled, so `Request::tls` never parks.
  std::unique_lock lock(ssl_lock_, std::defer_lock);
  if (SSL_is_server(ssl()) == 0) lock.lock();
  const unsigned char* protocol = nullptr;
  unsigned protocol_size = 0;
  SSL_get0_alpn_selected(ssl(), &protocol, &protocol_size);
  const char* server_name = SSL_get_servername(ssl(), TLSEXT_NAMETYPE_host_name);
  const X509* peer = SSL_get0_peer_certificate(ssl());
  return {
      .version = SSL_get_version(ssl()),
      .cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl())),
      .server_name = server_name != nullptr ? server_name : "",
      .protocol = std::string(protocol, protocol + protocol_size),
      .resumed = SSL_session_reused(ssl()) == 1,
      .peer_subject = peer != nullptr ? subject_of(*peer) : "",
      .peer_certificate = peer != nullptr ? der_of(*peer) : "",
  };
}

/// Needs the write turn. After an error it is the alert that says why.
Buffer TlsSession::make_close_notify() {
  if (std::exchange(send_ended_, true)) return {};
  const std::scoped_lock lock(ssl_lock_);
  if (input_ != Input::broken) SSL_shutdown(ssl());
  ERR_clear_error();
  return std::move(unsent_);
}

// As on a plain socket, it does not wait for a write that is under way.
Result<> TlsSession::close_write(const Context& ctx, Socket& socket) {
  Result<> notified;
  if (const std::unique_lock turn(write_turn_, std::try_to_lock); turn && !send_ended_) {
    notified = socket.write(ctx, make_close_notify().view());
  }
  DUNLIN_TRY(socket.close_write());
  return notified;
}

/// A client that has only written has not read the server's tickets. Closing with them unread would send a reset, in
/// place of whatever the kernel has still to send.
void TlsSession::discard_tickets(Socket& socket) noexcept {
  const std::unique_lock turn(read_turn_, std::try_to_lock);
  if (!turn) return;
  Buffer tickets;
  const std::span<char> room = tickets.reserve(SSL3_RT_MAX_PLAIN_LENGTH);
  std::ignore = socket.control([&](int fd) { return kernel.recv(fd, room.data(), room.size(), MSG_DONTWAIT); });
}

void TlsSession::close(Socket& socket) noexcept {
  if (closed_.exchange(true)) return;
  if (SSL_is_server(ssl()) == 0) discard_tickets(socket);
  const std::unique_lock turn(write_turn_, std::try_to_lock);
  if (turn && !send_ended_) socket.send_if_idle(make_close_notify().view());
}

}  // namespace dunlin::net::detail
