#include <dunlin/detail/conn_access.hpp>

#include <sys/socket.h>

#include "socket/open.hpp"
#include "support/sockets.hpp"

namespace test {
namespace {

constexpr auto keep_alive_of = [](int fd) {
  int enabled = -1;
  socklen_t size = sizeof enabled;
  getsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &enabled, &size);
  return enabled;
};

GO_TEST(TcpKeepAlive, IsOffAtBothEndsOnLoopback) {
  for (const char* address : {"127.0.0.1:0", "[::1]:0"}) {
    auto [client, server] = connect_pair(ctx, address);
    EXPECT_EQ(must(detail::ConnAccess::socket(client).control(keep_alive_of)), 0U) << address;
    EXPECT_EQ(must(detail::ConnAccess::socket(server).control(keep_alive_of)), 0U) << address;
  }
}

TEST(TcpKeepAliveUnit, IsOnWhereThePeerMayBeRemote) {
  for (const char* address : {"0.0.0.0:80", "192.0.2.1:80"}) {
    const detail::UniqueFd unconnected = must(detail::open_stream_socket(AF_INET));
    EXPECT_OK(detail::probe_silent_peers(unconnected.get(), must(net::Address::parse(address))));
    EXPECT_EQ(keep_alive_of(unconnected.get()), 1) << address;
  }
}

}  // namespace
}  // namespace test
