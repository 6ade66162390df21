/// @file
/// `Conn`: a TCP, Unix-socket or TLS connection.
#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/detail/socket.hpp>
#include <dunlin/net/address.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dunlin::net::detail {
struct ConnAccess;
class ConnLayer;
}  // namespace dunlin::net::detail

namespace dunlin::net {

/// What the two sides agreed in a TLS handshake.
struct TlsInfo {
  std::string version;           ///< The version of TLS, such as `TLSv1.3`.
  std::string cipher;            ///< The cipher suite, such as `TLS_AES_256_GCM_SHA384`.
  std::string server_name;       ///< The host name that the client asked for (SNI), if any.
  std::string protocol;          ///< The protocol that was chosen by ALPN, if any.
  bool resumed = false;          ///< True if the handshake resumed an earlier session.
  std::string peer_subject;      ///< Such as `CN=ann,O=Example`. Empty if the peer showed no certificate.
  std::string peer_certificate;  ///< The peer's certificate in DER, if it showed one.
};

/// A stream connection, plain or TLS, from `dial`, `Listener::accept` or `serve`. It is move-only, and its destructor
/// closes it.
///
/// One goroutine may read while another writes. Several readers, or several writers, take turns. `read` and `write`
/// need a goroutine, and panic on a plain thread.
class Conn {
 public:
  /// Makes a closed connection.
  Conn() noexcept;
  Conn(Conn&& other) noexcept;
  Conn& operator=(Conn&& other) noexcept;
  ~Conn();

  /// Waits for at least one byte, copies what has come into `buffer`, and returns the count.
  ///
  /// Fails with `Errc::eof` once the peer has finished sending, or with the context's error if `ctx` is cancelled. A
  /// read that timed out loses nothing, so you can try it again.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Writes all of `bytes`, and waits while the peer is slow to read. Fails with the context's error if `ctx` is
  /// cancelled.
  ///
  /// Concurrent writes never interleave. A write that fails part-way closes the sending side, so that nothing follows
  /// half a message.
  [[nodiscard]] Result<> write(const Context& ctx, std::string_view bytes);

  /// Tells the peer that you will send no more. You can still read. With TLS this is a write, and may wait for up to
  /// five seconds.
  [[nodiscard]] Result<> close_write();

  /// Closes the connection. Calls in progress, and later calls, fail with `Errc::closed`. Any thread may call this at
  /// any time.
  void close() noexcept;

  /// Like `close`, but resets the connection, so that the peer cannot mistake what it received for a complete message.
  void abort() noexcept;

  /// Returns the peer's address.
  [[nodiscard]] const Address& remote_address() const noexcept { return remote_; }

  /// Returns this side's address, or an empty Address once the connection is closed.
  [[nodiscard]] Address local_address() const;

  /// Returns what the TLS handshake agreed, or nothing for a plain connection.
  [[nodiscard]] std::optional<TlsInfo> tls() const;

 private:
  friend struct detail::ConnAccess;

  detail::Socket socket_;
  std::unique_ptr<detail::ConnLayer> tls_;
  [[no_unique_address]] Address remote_;  // whoever holds a Conn may use its last byte, which is padding
};

}  // namespace dunlin::net
