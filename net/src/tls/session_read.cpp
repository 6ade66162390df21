#include <mutex>

#include "tls/session.hpp"

namespace dunlin::net::detail {
namespace {

/// Of replies, such as warnings, to a peer that provokes them and does not read.
constexpr std::size_t most_unsent = std::size_t{64} << 10;
/// A peer that floods a reader with records that hold no data would never let it reach its timeout.
constexpr std::size_t most_without_plaintext = std::size_t{64} << 10;

}  // namespace

/// Returns zero if more must be received first.
Result<std::size_t> TlsSession::decrypt(Socket& socket, std::span<char> target, decltype(SSL_read_ex)* fetch) {
  if (read_error_) return fail(*read_error_);
  std::unique_lock lock(ssl_lock_);
  if (received_.empty() && SSL_pending(ssl()) == 0) return 0;
  std::size_t count = 0;
  may_read_ = true;
  ERR_clear_error();
  const int status = SSL_get_error(ssl(), fetch(ssl(), target.data(), target.size(), &count));
  may_read_ = false;
  if (status == SSL_ERROR_ZERO_RETURN) {
    read_error_ = std::make_unique<Error>(Errc::eof);
    input_ = Input::notified;
  } else if ((status != SSL_ERROR_NONE && status != SSL_ERROR_WANT_READ) || unsent_.size() > most_unsent) {
    read_error_ = std::make_unique<Error>(take_openssl_error().wrap("TLS"));
    input_ = Input::broken;
  }
  const bool has_reply = !unsent_.empty();
  lock.unlock();

  if (Buffer nothing; has_reply) post(socket, nothing);  // or else it goes with the next write
  if (received_.empty()) received_.reset();
  if (read_error_) return fail(*read_error_);
  return count;
}

Result<std::size_t> TlsSession::decrypt_all(Socket& socket, Buffer& target) {
  // A record's plaintext is shorter than the record, and what does not fit is offered again.
  constexpr std::size_t least_room = 128;
  std::size_t total = 0;
  do {
    const Result<std::size_t> count = decrypt(socket, target.reserve(std::max(received_.size(), least_room)));
    if (!count && total == 0) return count;
    if (count.value_or(0) == 0) break;
    target.commit(*count);
    total += *count;
  } while (!received_.empty() || target.room().empty());
  return total;
}

/// Many peers close without a close_notify. As in Go, that is an end of stream unless it cuts a record short.
Error TlsSession::explain_eof() {
  const std::scoped_lock lock(ssl_lock_);
  if (SSL_has_pending(ssl()) == 0 && std::string_view(SSL_rstate_string(ssl())) != "RB") return Errc::eof;
  return {std::errc::connection_reset, "TLS: the connection ended inside a record"};
}

template <class Decrypt, class Receive>
Result<std::size_t> TlsSession::read_with(const Context& ctx, Decrypt decrypt, Receive receive) {
  if (closed_) return fail(Errc::closed);
  DUNLIN_TRY(read_turn_.lock(ctx));
  const std::scoped_lock turn(std::adopt_lock, read_turn_);
  for (std::size_t taken = 0; !closed_;) {
    Result<std::size_t> count = decrypt();
    if (!count || *count != 0) return count;
    if (taken > most_without_plaintext) return fail(std::errc::protocol_error, "TLS: too many records without data");
    count = receive();
    if (!count) return fail(count.error() == Errc::eof ? explain_eof() : count.error());
    if (*count == 0) return 0;
    taken += *count;
  }
  return fail(Errc::closed);
}

Result<std::size_t> TlsSession::read(const Context& ctx, Socket& socket, std::span<char> target) {
  if (target.empty()) return 0;
  return read_with(ctx, [&] { return decrypt(socket, target); }, [&] { return socket.read(ctx, received_); });
}

Result<std::size_t> TlsSession::read(const Context& ctx, Socket& socket, Buffer& target) {
  return read_with(ctx, [&] { return decrypt_all(socket, target); }, [&] { return socket.read(ctx, received_); });
}

Result<std::size_t> TlsSession::try_read(Socket& socket, Buffer& target) {
  return read_with({}, [&] { return decrypt_all(socket, target); }, [&] { return socket.try_read(received_); });
}

Result<std::size_t> TlsSession::peek(Socket& socket) {
  char first = 0;
  return read_with(
      {}, [&] { return decrypt(socket, {&first, 1}, SSL_peek_ex); }, [&] { return socket.try_read(received_); });
}

}  // namespace dunlin::net::detail
