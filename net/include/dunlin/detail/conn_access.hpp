#pragma once

#include <dunlin/net/conn.hpp>

namespace dunlin::detail {

/// The inside of a Conn, for the rest of the library.
struct ConnAccess {
  static net::Conn make(Socket socket, net::Address remote) noexcept {
    net::Conn conn;
    conn.socket_ = std::move(socket);
    conn.remote_ = std::move(remote);
    return conn;
  }

  static Socket& socket(net::Conn& conn) noexcept { return conn.socket_; }

  /// Closes with a reset, so that the peer cannot mistake what it got for all there was.
  static void abort(net::Conn& conn) noexcept;
};

}  // namespace dunlin::detail
