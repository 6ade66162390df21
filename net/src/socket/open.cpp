#include "socket/open.hpp"

#include <dunlin/net/resolve.hpp>

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "address/host_port.hpp"
#include "core/internal/kernel.hpp"

namespace dunlin::net::detail {
namespace {

// A peer that vanished without a word is found after five minutes and nine probes. Go starts at 15 s, which at
// a million idle connections would be 67,000 probes a second.
constexpr int keepalive_idle_seconds = 300;
constexpr int keepalive_interval_seconds = 15;

bool is_on_this_machine(const net::Address& address) noexcept {
  return address.family() == net::Address::Family::local || address.is_loopback();
}

}  // namespace

Result<> set_option(int fd, int level, int name, int value) noexcept {
  return check_call(kernel.setsockopt(fd, level, name, &value, sizeof value));
}

Result<UniqueFd> open_stream_socket(int family) {
  UniqueFd fd(kernel.socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  DUNLIN_TRY(check_call(fd.get()));
  if (family != AF_UNIX) DUNLIN_TRY(set_option(fd.get(), IPPROTO_TCP, TCP_NODELAY, 1));
  return fd;
}

Result<Address> address_to_bind(const Context& ctx, std::string_view text) {
  if (text.starts_with(unix_prefix)) return Address::parse(text);
  const auto [host, port] = DUNLIN_TRY(split_host_port(text));
  if (!host.empty()) {
    const std::vector<Address> addresses = DUNLIN_TRY(resolve(ctx, text));
    const auto ipv4 = std::ranges::find(addresses, Address::Family::ipv4, &Address::family);
    return ipv4 != addresses.end() ? *ipv4 : addresses.front();
  }
  const bool has_ipv6 = open_stream_socket(AF_INET6).has_value();
  return Address::parse(fmt::format("{}:{}", has_ipv6 ? "[::]" : "0.0.0.0", port));
}

Result<> probe_remote_clients(int fd, const net::Address& address) noexcept {
  if (is_on_this_machine(address)) return {};
  DUNLIN_TRY(set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1));
  DUNLIN_TRY(set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_idle_seconds));
  return set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, keepalive_interval_seconds);
}

void spare_local_client(int fd, const net::Address& listener, const net::Address& client) noexcept {
  if (!is_on_this_machine(listener) && client.is_loopback()) std::ignore = set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 0);
}

Result<> probe_remote_server(int fd, const net::Address& address) {
  // Linux takes the wildcard address, which a listener may report, for loopback.
  const std::string host = address.host();
  return host == "0.0.0.0" || host == "::" ? Result<>() : probe_remote_clients(fd, address);
}

}  // namespace dunlin::net::detail
