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

/// What a TLS handshake settled.
struct TlsInfo {
  std::string version;      // "TLSv1.3"
  std::string cipher;       // "TLS_AES_256_GCM_SHA384"
  std::string server_name;  // that the client asked for, if any
  std::string protocol;     // by ALPN, if any
  bool resumed = false;
  std::string peer_subject;      // "CN=ann,O=Example"; empty if the peer showed no certificate
  std::string peer_certificate;  // in DER
};

/// A stream connection, plain or TLS. It is move-only, and the destructor closes it.
///
/// One goroutine may read while another writes; several readers, or several writers, take turns. `read` and `write`
/// park, fail with the context's error when it ends, and panic on a thread that is not running a goroutine.
class Conn {
 public:
  /// A closed connection.
  Conn() noexcept;
  Conn(Conn&& other) noexcept;
  Conn& operator=(Conn&& other) noexcept;
  ~Conn();

  /// At least one byte, or `Errc::eof`. A read that timed out loses nothing, and can be tried again.
  [[nodiscard]] Result<std::size_t> read(const Context& ctx, std::span<char> buffer);

  /// Everything, or an error. Concurrent writes never interleave. One that fails part-way ends the sending side.
  [[nodiscard]] Result<> write(const Context& ctx, std::string_view bytes);

  /// Tells the peer that no more will be sent. Reading goes on. With TLS it is a write, of five seconds at most.
  [[nodiscard]] Result<> close_write();

  /// Any thread may call it, at any time: calls in progress, and later ones, fail with `Errc::closed`.
  void close() noexcept;

  /// The same with a reset, so that the peer cannot mistake what it got for all there was.
  void abort() noexcept;

  [[nodiscard]] const Address& remote_address() const noexcept { return remote_; }
  /// Empty once the connection is closed.
  [[nodiscard]] Address local_address() const;
  /// Nothing for a plain connection.
  [[nodiscard]] std::optional<TlsInfo> tls() const;

 private:
  friend struct detail::ConnAccess;

  detail::Socket socket_;
  std::unique_ptr<detail::ConnLayer> tls_;
  [[no_unique_address]] Address remote_;  // whoever holds a Conn may use its last byte, which is padding
};

}  // namespace dunlin::net
