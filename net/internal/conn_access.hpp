#pragma once

#include <dunlin/net/conn.hpp>
#include <dunlin/net/tls.hpp>

namespace dunlin::net::detail {

/// The inside of a Conn, for the rest of the library.
struct ConnAccess {
  static net::Conn make(Socket socket, net::Address remote) noexcept {
    net::Conn conn;
    conn.socket_ = std::move(socket);
    conn.remote_ = std::move(remote);
    return conn;
  }

  /// Below TLS, if there is any.
  static Socket& socket(net::Conn& conn) noexcept { return conn.socket_; }
  static bool is_plain(const net::Conn& conn) noexcept { return !conn.tls_; }
  static void secure(net::Conn& conn, std::unique_ptr<ConnLayer> session) noexcept;
  static TlsServerState& state(const net::TlsServer& server) noexcept { return *server.state_; }

  // As the Socket's calls, through TLS if there is any.
  static Result<std::size_t> read(net::Conn& conn, const Context& ctx, Buffer& target);
  static Result<std::size_t> try_read(net::Conn& conn, Buffer& target);
  static Result<std::size_t> peek(net::Conn& conn);
  static Result<> write(net::Conn& conn, const Context& ctx, std::string_view head, std::string_view tail);
  static bool post(net::Conn& conn, Buffer& bytes);
  static Result<> close_write(net::Conn& conn, const Context& ctx);

  /// Whether the next read will fail though the socket has nothing to report.
  static bool holds_end_of_input(const net::Conn& conn) noexcept;
  /// After `Errc::eof`: whether it was TLS that ended without a close_notify.
  static bool may_be_truncated(const net::Conn& conn) noexcept;
};

}  // namespace dunlin::net::detail
