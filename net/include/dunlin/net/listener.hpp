/// @file
/// `listen` and `Listener`: accepting connections.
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

/// Options for `listen`.
struct ListenOptions {
  /// The most connections that wait in the kernel to be accepted. The kernel lowers this to `net.core.somaxconn`.
  int backlog = 65'535;
  /// Lets several listeners share the address. The kernel spreads new connections over them.
  bool reuse_port = false;
};

/// A listening socket, from `listen`. It is move-only, and its destructor closes it. Pass it to `net::serve` or
/// `http::serve`, or call `accept` yourself.
class Listener {
 public:
  /// Makes a closed listener.
  Listener() noexcept;
  Listener(Listener&& other) noexcept;
  Listener& operator=(Listener&& other) noexcept;
  ~Listener();

  /// Waits for a connection, and returns it. Fails with the context's error if `ctx` is cancelled first.
  ///
  /// At the process's limit on open files, it fails with `std::errc::too_many_files_open`, and the connection stays in
  /// the backlog. Panics on a plain thread.
  [[nodiscard]] Result<Conn> accept(const Context& ctx);

  /// Returns the address that the socket listens on. If you asked for port 0, this has the port that the kernel chose.
  [[nodiscard]] const Address& address() const noexcept { return address_; }

  /// Stops listening, frees the address, and removes a Unix socket's file. Calls of `accept` fail with `Errc::closed`.
  void close() noexcept;

 private:
  friend class detail::Acceptor;
  friend Result<Listener> listen(const Context& ctx, std::string_view address, const ListenOptions& options);

  class SocketFile;

  // Returns nothing if no connection is waiting.
  std::optional<Conn> accept_waiting();
  // Waits until a connection can be accepted.
  Result<> await_arrival(const Context& ctx);

  detail::Socket socket_;
  Address address_;
  std::unique_ptr<SocketFile> file_;
  std::unique_ptr<dunlin::detail::ListenerRecord> record_;
};

/// Listens on an address such as `127.0.0.1:8080`, `[::1]:80`, `localhost:80` or `unix:path`. The address `:80` means
/// every local address, IPv4 and IPv6.
///
/// For a host name, `listen` waits for the look-up, and takes the first IPv4 address if there is one. It fails with the
/// context's error if `ctx` is cancelled first. For a Unix socket, it replaces a file that a dead process left behind.
///
/// If systemd (`LISTEN_FDS`) or a restart has given the process a socket for the address, `listen` uses that socket and
/// ignores `options`.
///
/// With `Options::processes`, workers that listen on the same address share it, even with port 0. They cannot share a
/// Unix socket.
[[nodiscard]] Result<Listener> listen(const Context& ctx, std::string_view address, const ListenOptions& options = {});

/// Listens on an address that is already parsed.
[[nodiscard]] inline Result<Listener> listen(const Context& ctx, const Address& address,
                                             const ListenOptions& options = {}) {
  return listen(ctx, address.to_string(), options);
}

/// Listens on `address` without a context, so the look-up of a host name cannot be cancelled.
[[nodiscard]] inline Result<Listener> listen(std::string_view address, const ListenOptions& options = {}) {
  return listen(Context(), address, options);
}

/// Listens on an address that is already parsed, without a context.
[[nodiscard]] inline Result<Listener> listen(const Address& address, const ListenOptions& options = {}) {
  return listen(address.to_string(), options);
}

}  // namespace dunlin::net
