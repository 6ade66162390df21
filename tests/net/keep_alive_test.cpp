#include <sys/socket.h>

#include "net/internal/conn_access.hpp"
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
    EXPECT_EQ(must(net::detail::ConnAccess::socket(client).control(keep_alive_of)), 0U) << address;
    EXPECT_EQ(must(net::detail::ConnAccess::socket(server).control(keep_alive_of)), 0U) << address;
  }
}

net::Address at(std::string_view host) {
  return must(net::Address::parse(fmt::format("{}:80", host)));
}

TEST(TcpKeepAliveUnit, AListenerOnEveryAddressProbesOnlyRemoteClients) {
  for (const auto& [client, expected] : {std::pair{"192.0.2.1", 1}, {"127.1.0.9", 0}, {"[::1]", 0}}) {
    const detail::UniqueFd unconnected = must(net::detail::open_stream_socket(AF_INET));
    EXPECT_OK(net::detail::probe_remote_clients(unconnected.get(), at("[::]")));
    net::detail::spare_local_client(unconnected.get(), at("[::]"), at(client));
    EXPECT_EQ(keep_alive_of(unconnected.get()), expected) << client;
  }
}

TEST(TcpKeepAliveUnit, AClientProbesOnlyRemoteServers) {
  for (const auto& [server, expected] : {std::pair{"192.0.2.1", 1}, {"0.0.0.0", 0}, {"[::]", 0}}) {
    const detail::UniqueFd unconnected = must(net::detail::open_stream_socket(AF_INET));
    EXPECT_OK(net::detail::probe_remote_server(unconnected.get(), at(server)));
    EXPECT_EQ(keep_alive_of(unconnected.get()), expected) << server;
  }
}

}  // namespace
}  // namespace test
