#pragma once

#include <dunlin/core/context.hpp>
#include <dunlin/core/result.hpp>
#include <dunlin/net/address.hpp>
#include <dunlin/net/conn.hpp>

#include <memory>
#include <optional>
#include <string_view>

namespace dunlin::detail {
class ListenerRecord;
}

namespace dunlin::net::detail {
class Acceptor;
}  // namespace dunlin::net::detail

namespace dunlin::net {

struct ListenOptions {
  /// Connections that may wait to be accepted. The kernel lowers it to net.core.somaxconn.
  int backlog = 65'535;
  /// Lets several listeners share the address, with the kernel spreading connections over them.
  bool reuse_port = false;
};

/// A listening socket. It is move-only, and the destructor closes it.
class Listener {
 public:
  /// A closed listener.
  Listener() noexcept;
  Listener(Listener&& other) noexcept;
  Listener& operator=(Listener&& other) noexcept;
  ~Listener();

  /// Parks until there is a connection, or the context ends. At the file limit it fails with
  /// `std::errc::too_many_files_open`, and the connection stays in the backlog.
  [[nodiscard]] Result<Conn> accept(const Context& ctx);

  /// With the port that the kernel chose, if port 0 was asked for.
  [[nodiscard]] const Address& address() const noexcept { return address_; }

  /// Frees the address, and removes a Unix socket's file. Calls of `accept` fail with `Errc::closed`.
  void close() noexcept;

 private:
  friend class detail::Acceptor;
  friend Result<Listener> listen(const Context& ctx, std::string_view address, const ListenOptions& options);

  class SocketFile;

  /// Nothing if no connection is waiting.
  std::optional<Conn> accept_waiting();
  /// Parks until one is.
  Result<> await_arrival(const Context& ctx);

  detail::Socket socket_;
  Address address_;
  std::unique_ptr<SocketFile> file_;
  std::unique_ptr<dunlin::detail::ListenerRecord> record_;
};

/// Listens on "127.0.0.1:8080", "[::1]:80", ":80" (every address, IPv4 and IPv6), "localhost:80" or "unix:path".
/// A socket file that a dead process left behind is replaced. For a name it parks, until the context ends at most, and
/// takes the first IPv4 address if there is one.
///
/// If systemd (`LISTEN_FDS`) or a restart has given the process a socket for the address, that is used, and `options`
/// are not.
///
/// Under `Options::processes`, the workers that listen on one address share it, also with port 0. A Unix socket cannot
/// be shared.
[[nodiscard]] Result<Listener> listen(const Context& ctx, std::string_view address, const ListenOptions& options = {});

[[nodiscard]] inline Result<Listener> listen(const Context& ctx, const Address& address,
                                             const ListenOptions& options = {}) {
  return listen(ctx, address.to_string(), options);
}

[[nodiscard]] inline Result<Listener> listen(std::string_view address, const ListenOptions& options = {}) {
  return listen(Context(), address, options);
}

[[nodiscard]] inline Result<Listener> listen(const Address& address, const ListenOptions& options = {}) {
  return listen(address.to_string(), options);
}

}  // namespace dunlin::net
