#include <dunlin/core/go.hpp>
#include <dunlin/detail/conn_access.hpp>
#include <dunlin/net/dial.hpp>
#include <dunlin/net/resolve.hpp>

#include <cerrno>

#include "address/socket_address.hpp"
#include "socket/open.hpp"

namespace dunlin::net {
namespace {

constexpr Duration pause_for_full_backlog = 1ms;

Result<detail::Socket> connect_to(const Context& ctx, const detail::SocketAddress& target) {
  detail::Socket socket(DUNLIN_TRY(detail::open_stream_socket(target.family())), target.family());
  for (;;) {
    // Called again, connect() says how the first call went: success, its error, or EALREADY.
    bool backlog_full = false;
    DUNLIN_TRY(socket.retry(ctx, detail::Direction::out, [&](int fd) {
      if (connect(fd, target.get(), target.size) == 0) return 0;
      backlog_full = errno == EAGAIN && target.family() == AF_UNIX;
      if (errno == EINPROGRESS || errno == EALREADY) errno = EAGAIN;
      return backlog_full ? 0 : -1;
    }));
    if (!backlog_full) return socket;
    // No event says when a Unix socket's backlog has room.
    DUNLIN_TRY(sleep(ctx, pause_for_full_backlog));
  }
}

}  // namespace

Result<Conn> dial(const Context& ctx, const Address& address) {
  Result<detail::Socket> socket = connect_to(ctx, detail::SocketAddress(address));
  if (!socket) return fail(socket.error().wrap(fmt::format("dial {}", address)));
  return detail::ConnAccess::make(*std::move(socket), address);
}

Result<Conn> dial(const Context& ctx, std::string_view address) {
  const std::vector<Address> addresses = DUNLIN_TRY(resolve(ctx, address));
  return dial(ctx, addresses);
}

}  // namespace dunlin::net
