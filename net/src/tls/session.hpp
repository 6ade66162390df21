// One connection's TLS.
//
// OpenSSL never touches the socket. It reads from one Buffer and writes to another, under a lock that is never held
// across I/O; so nothing parks inside it, and a reader that waits does not hold up a writer. While the connection is
// idle, neither the Buffers nor OpenSSL's own have any memory.
#pragma once

#include <dunlin/core/mutex.hpp>

#include <atomic>

#include "core/internal/patience.hpp"
#include "socket/layer.hpp"
#include "tls/openssl.hpp"

namespace dunlin::net::detail {

class TlsSession final : public ConnLayer {
 public:
  /// `owner` is whatever the callbacks of `context` will need.
  explicit TlsSession(SSL_CTX& context, std::shared_ptr<void> owner = {});

  /// For setting up, before the handshake.
  [[nodiscard]] SSL* ssl() const noexcept { return ssl_.get(); }
  /// For a server, before the handshake. A client that is still silent when `drain` ends is taken to have left.
  Result<> await_hello(const Context& ctx, const Context& drain, Socket& socket);
  Result<> handshake(const Context& ctx, Patience patience, Socket& socket);

  Result<std::size_t> read(const Context& ctx, Socket& socket, std::span<char> target) override;
  Result<std::size_t> read(const Context& ctx, Socket& socket, Buffer& target) override;
  Result<std::size_t> try_read(Socket& socket, Buffer& target) override;
  Result<std::size_t> peek(Socket& socket) override;
  Result<> write(const Context& ctx, Socket& socket, std::string_view head, std::string_view tail) override;
  bool post(Socket& socket, Buffer& bytes) override;
  Result<> close_write(const Context& ctx, Socket& socket) override;
  void close(Socket& socket) noexcept override;
  [[nodiscard]] bool input_ended() const noexcept override { return input_ != Input::open; }
  [[nodiscard]] bool got_close_notify() const noexcept override { return input_ == Input::notified; }
  [[nodiscard]] net::TlsInfo info() const override;

 private:
  enum class Input : std::uint8_t { open, notified, broken };

  static const BIO_METHOD* buffer_method();

  template <class Decrypt, class Receive>
  Result<std::size_t> read_with(const Context& ctx, Decrypt decrypt, Receive receive);
  Result<std::size_t> decrypt(Socket& socket, std::span<char> target, decltype(SSL_read_ex)* fetch = SSL_read_ex);
  Result<std::size_t> decrypt_all(Socket& socket, Buffer& target);
  Error explain_eof();
  Result<Buffer> encrypt(std::string_view head, std::string_view tail);
  Buffer make_close_notify();
  void discard_tickets(Socket& socket) noexcept;
  Result<> send(const Context& ctx, Socket& socket, const Buffer& records);

  std::shared_ptr<void> owner_;
  Mutex read_turn_;
  Mutex write_turn_;  // records must reach the socket in the order that they were made
  mutable Mutex ssl_lock_;
  Buffer received_;          // read_turn_
  Buffer unsent_;            // ssl_lock_
  bool may_read_ = false;    // ssl_lock_; the caller has read_turn_
  bool send_ended_ = false;  // write_turn_
  std::atomic<bool> closed_{false};
  std::atomic<Input> input_{Input::open};  // written under read_turn_
  std::unique_ptr<Error> read_error_;      // read_turn_
  Openssl<SSL> ssl_;                       // ssl_lock_
};

}  // namespace dunlin::net::detail
