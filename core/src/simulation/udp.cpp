// Each packet has its own delay, so packets overtake each other.
#include <cerrno>
#include <utility>

#include "simulation/network.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t largest_datagram = 65'507;
constexpr std::size_t most_unread_datagrams = 256;

}  // namespace

long Network::send_datagram(SimSocket& socket, std::optional<Endpoint> to, std::string bytes) {
  const bool is_connected = socket.state == SimSocket::State::connected;
  if (socket.has_crashed || is_over(caller)) return -ENETDOWN;
  if (socket.error != 0) return -std::exchange(socket.error, 0);
  if (!to && !is_connected) return -EDESTADDRREQ;
  if (bytes.size() > largest_datagram) return -EMSGSIZE;
  const Endpoint target = to.value_or(socket.remote);
  const std::optional<std::size_t> host = host_at(target.ip, socket.host);
  if (!host) return -ENETUNREACH;

  const auto size = static_cast<long>(bytes.size());
  journal_.add({name_of(socket.host), "socket {0} sends a packet of {1} bytes to {2}", socket.number, bytes.size(),
                name_of(*host)});
  if (is_lost(socket.host, *host)) return size;
  auto arrive = [this, &socket, target, is_connected, at = *host,
                 packet = Datagram{source_for(socket, target), std::move(bytes)}]() mutable {
    if (!can_pass(socket.host, at)) return;
    SimSocket* receiver = bound_to(at, /*is_udp=*/true, target);
    if (receiver == nullptr || (receiver->state == SimSocket::State::connected && receiver->remote != packet.from)) {
      if (is_connected && can_pass(at, socket.host)) socket.error = ECONNREFUSED;
      return signal(socket);
    }
    if (receiver->datagrams.size() == most_unread_datagrams) return;
    note(*receiver, "socket {0} gets a packet of {1} bytes", packet.bytes.size());
    receiver->datagrams.push_back(std::move(packet));
    signal(*receiver);
  };
  plan(now() + delay(socket.host, *host), {std::move(arrive), /*is_packet=*/true});
  return size;
}

}  // namespace dunlin::detail
