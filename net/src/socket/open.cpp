#include "socket/open.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace dunlin::detail {
namespace {

// A peer that vanished without a word is found after five minutes and nine probes. Go starts at 15 s, which at
// a million idle connections would be 67,000 probes a second.
constexpr int keepalive_idle_seconds = 300;
constexpr int keepalive_interval_seconds = 15;

}  // namespace

Result<> set_option(int fd, int level, int name, int value) noexcept {
  return check_call(setsockopt(fd, level, name, &value, sizeof value));
}

Result<UniqueFd> open_stream_socket(int family) {
  UniqueFd fd(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  DUNLIN_TRY(check_call(fd.get()));
  if (family != AF_UNIX) DUNLIN_TRY(set_option(fd.get(), IPPROTO_TCP, TCP_NODELAY, 1));
  return fd;
}

Result<> probe_silent_peers(int fd, const net::Address& address) noexcept {
  // A peer on this machine cannot vanish unnoticed, and probing it does harm. The kernel rounds long timers, so a
  // crowd's probes leave together; loopback drops what its queue cannot hold, and each drop counts against the peer.
  if (address.family() == net::Address::Family::local || address.is_loopback()) return {};
  DUNLIN_TRY(set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1));
  DUNLIN_TRY(set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_idle_seconds));
  return set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, keepalive_interval_seconds);
}

}  // namespace dunlin::detail
