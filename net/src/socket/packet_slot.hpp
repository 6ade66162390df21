// One packet's addresses, as recvmmsg and sendmmsg have them.
#pragma once

#include <dunlin/net/udp.hpp>

#include <netinet/in.h>

#include "address/socket_address.hpp"

namespace dunlin::net::detail {

/// The header that it fills in points into it.
class PacketSlot {
 public:
  void prepare_to_read(msghdr& header, std::span<char> room) noexcept;
  /// `port` is the socket's own.
  [[nodiscard]] net::Packet packet_read(mmsghdr& message, std::uint16_t port) const;

  void prepare_to_write(msghdr& header, const net::Packet& packet) noexcept;

 private:
  iovec bytes_;
  sockaddr_in6 peer_;
  // A socket of both families reports an IPv4 packet's address in both ways.
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in_pktinfo)) + CMSG_SPACE(sizeof(in6_pktinfo))> control_;
};

}  // namespace dunlin::net::detail
