#include <mutex>

#include "tls/session.hpp"

namespace dunlin::net::detail {
namespace {

constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;

/// With their overhead, this many fit the largest Buffer that is cached.
constexpr std::size_t bytes_per_send = 3 * record_size;
constexpr std::size_t overhead_per_send = 256;

}  // namespace

/// Needs the write turn and the lock.
Result<Buffer> TlsSession::encrypt(std::string_view head, std::string_view tail) {
  if (!head.empty() || !tail.empty()) unsent_.reserve(head.size() + tail.size() + overhead_per_send);
  ERR_clear_error();
  for (const std::string_view piece : {head, tail}) {
    std::size_t count = 0;
    if (piece.empty() || SSL_write_ex(ssl(), piece.data(), piece.size(), &count) == 1) continue;
    send_ended_ = true;
    if (SSL_get_error(ssl(), 0) == SSL_ERROR_WANT_READ) {  // only after the first record of a ticket that takes several
      return fail(std::errc::protocol_error, "TLS: the peer has sent only part of a handshake message");
    }
    return fail(take_openssl_error().wrap("TLS"));
  }
  return std::move(unsent_);
}

/// A record has a number, so one that was not sent cannot be left out.
Result<> TlsSession::send(const Context& ctx, Socket& socket, const Buffer& records) {
  Result<> sent = socket.write(ctx, records.view());
  if (!sent && !records.empty()) {
    send_ended_ = true;
    std::ignore = socket.close_write();
  }
  return sent;
}

Result<> TlsSession::write(const Context& ctx, Socket& socket, std::string_view head, std::string_view tail) {
  if (closed_) return fail(Errc::closed);
  DUNLIN_TRY(write_turn_.lock(ctx));
  const std::scoped_lock turn(std::adopt_lock, write_turn_);
  if (send_ended_) return fail(Errc::closed);
  do {
    const std::string_view of_head = head.substr(0, bytes_per_send);
    const std::string_view of_tail = tail.substr(0, bytes_per_send - of_head.size());
    head.remove_prefix(of_head.size());
    tail.remove_prefix(of_tail.size());
    std::unique_lock lock(ssl_lock_);
    const Buffer records = DUNLIN_TRY(encrypt(of_head, of_tail));
    lock.unlock();
    DUNLIN_TRY(send(ctx, socket, records));
  } while (!head.empty() || !tail.empty());
  return {};
}

// It may run in a BeforePark, where a lock can only be tried.
bool TlsSession::post(Socket& socket, Buffer& bytes) {
  const std::unique_lock turn(write_turn_, std::try_to_lock);
  if (!turn || send_ended_ || !socket.can_post()) return false;
  std::unique_lock lock(ssl_lock_, std::try_to_lock);
  if (!lock) return false;
  Result<Buffer> records = encrypt(bytes.view(), {});
  lock.unlock();
  if (!records) return false;
  // Only a socket that has failed meanwhile refuses, and the next call will say so.
  send_ended_ = !records->empty() && !socket.post(*records);
  bytes.reset();
  return true;
}

}  // namespace dunlin::net::detail
