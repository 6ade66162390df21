#include <dunlin/core/go.hpp>
#include <dunlin/net/dial.hpp>
#include <dunlin/net/resolve.hpp>

#include <netinet/in.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "address/socket_address.hpp"
#include "core/internal/kernel.hpp"
#include "net/internal/conn_access.hpp"
#include "socket/open.hpp"

namespace dunlin::net {
namespace {

constexpr Duration pause_for_full_backlog = 1ms;

Result<> bind_to(int fd, const Address& address, int family) {
  const detail::SocketAddress local(address);
  if (local.family() != family) return fail(std::errc::address_family_not_supported);
  if (family != AF_UNIX) DUNLIN_TRY(detail::set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1));
  return detail::check_call(detail::kernel.bind(fd, local.get(), local.size));
}

/// With nobody listening, the kernel may pick the peer's own port to connect from, and TCP then meets itself.
Result<> refuse_own_echo(const detail::Socket& socket) {
  const Result<std::size_t> met_itself = socket.control([](int fd) {
    std::array<sockaddr_in6, 2> ends{};
    socklen_t size = sizeof ends[0];
    if (detail::kernel.getsockname(fd, reinterpret_cast<sockaddr*>(ends.data()), &size) != 0 ||
        detail::kernel.getpeername(fd, reinterpret_cast<sockaddr*>(&ends[1]), &size) != 0 ||
        std::memcmp(ends.data(), &ends[1], size) != 0) {
      return 0;
    }
    const linger reset{.l_onoff = 1, .l_linger = 0};  // or TIME_WAIT would keep the server from its port
    detail::kernel.setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    return 1;
  });
  return met_itself == 1 ? fail(std::errc::connection_refused) : Result<>();
}

Result<detail::Socket> connect_to(const Context& ctx, const Address& peer, const Address& local) {
  const detail::SocketAddress target(peer);
  detail::UniqueFd opened = DUNLIN_TRY(detail::open_stream_socket(target.family()));
  DUNLIN_TRY(detail::probe_remote_server(opened.get(), peer));
  if (local.family() != Address::Family::none) {
    const Result<> bound = bind_to(opened.get(), local, target.family());
    if (!bound) return fail(bound.error().wrap(fmt::format("from {}", local)));
  }
  detail::Socket socket(std::move(opened), target.family());
  for (;;) {
    // Called again, connect() says how the first call went: success, its error, or EALREADY.
    bool backlog_full = false;
    DUNLIN_TRY(socket.retry(ctx, detail::Direction::out, [&](int fd) {
      if (detail::kernel.connect(fd, target.get(), target.size) == 0) return 0;
      backlog_full = errno == EAGAIN && target.family() == AF_UNIX;
      if (errno == EINPROGRESS || errno == EALREADY) errno = EAGAIN;
      return backlog_full ? 0 : -1;
    }));
    if (target.family() != AF_UNIX) DUNLIN_TRY(refuse_own_echo(socket));
    if (!backlog_full) return socket;
    // No event says when a Unix socket's backlog has room.
    DUNLIN_TRY(sleep(ctx, pause_for_full_backlog));
  }
}

}  // namespace

Result<Conn> dial(const Context& ctx, const Address& address, const DialOptions& options) {
  Result<detail::Socket> socket = connect_to(ctx, address, options.local_address);
  if (!socket) return fail(socket.error().wrap(fmt::format("dial {}", address)));
  return detail::ConnAccess::make(*std::move(socket), address);
}

Result<Conn> dial(const Context& ctx, std::string_view address, const DialOptions& options) {
  const std::vector<Address> addresses = DUNLIN_TRY(resolve(ctx, address));
  return dial(ctx, addresses, options);
}

}  // namespace dunlin::net
