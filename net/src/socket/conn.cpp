#include <dunlin/detail/conn_access.hpp>
#include <dunlin/net/conn.hpp>

#include "address/socket_address.hpp"

namespace dunlin {

net::Address net::Conn::local_address() const {
  detail::SocketAddress local;
  const auto found = socket_.control([&](int fd) { return getsockname(fd, local.get(), &local.size); });
  return found ? local.to_address() : Address();
}

void detail::ConnAccess::abort(net::Conn& conn) noexcept {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  std::ignore =
      conn.socket_.control([&](int fd) { return setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once); });
  conn.close();
}

}  // namespace dunlin
