#include "socket/packet_slot.hpp"

#include <cstring>

namespace dunlin::net::detail {
namespace {

template <class Raw>
net::Address address_from(const Raw& raw) {
  SocketAddress address;
  std::memcpy(&address.storage, &raw, sizeof raw);
  return address.to_address();
}

template <class Info>
Info info_in(const cmsghdr* control) noexcept {
  Info info;
  std::memcpy(&info, CMSG_DATA(control), sizeof info);
  return info;
}

template <class Info>
void attach_info(msghdr& header, int level, int type, const Info& info) noexcept {
  header.msg_controllen = CMSG_SPACE(sizeof info);
  auto* control = static_cast<cmsghdr*>(std::memset(header.msg_control, 0, header.msg_controllen));
  control->cmsg_len = CMSG_LEN(sizeof info);
  control->cmsg_level = level;
  control->cmsg_type = type;
  std::memcpy(CMSG_DATA(control), &info, sizeof info);
}

/// An answer cannot come from a broadcast or multicast address. For IPv4 the kernel says which to use instead.
net::Address local_address_in(msghdr& header) {
  net::Address local;
  for (cmsghdr* control = CMSG_FIRSTHDR(&header); control != nullptr; control = CMSG_NXTHDR(&header, control)) {
    if (control->cmsg_level == IPPROTO_IP && control->cmsg_type == IP_PKTINFO)
      return address_from(sockaddr_in{AF_INET, 0, info_in<in_pktinfo>(control).ipi_spec_dst, {}});
    if (control->cmsg_level != IPPROTO_IPV6 || control->cmsg_type != IPV6_PKTINFO) continue;
    const auto [address, interface] = info_in<in6_pktinfo>(control);
    if (!IN6_IS_ADDR_MULTICAST(&address))
      local = address_from(sockaddr_in6{AF_INET6, 0, 0, address, IN6_IS_ADDR_LINKLOCAL(&address) ? interface : 0});
  }
  return local;
}

}  // namespace

void PacketSlot::prepare_to_read(msghdr& header, std::span<char> room) noexcept {
  bytes_ = {room.data(), room.size()};
  header = {&peer_, sizeof peer_, &bytes_, 1, control_.data(), control_.size(), 0};
}

net::Packet PacketSlot::packet_read(mmsghdr& message, std::uint16_t port) const {
  net::Packet packet{{static_cast<const char*>(bytes_.iov_base), message.msg_len},
                     address_from(peer_),
                     local_address_in(message.msg_hdr)};
  if (packet.local.family() != net::Address::Family::none) SocketAddress::set_port(packet.local, port);
  return packet;
}

void PacketSlot::prepare_to_write(msghdr& header, const net::Packet& packet) noexcept {
  using enum net::Address::Family;
  bytes_ = {const_cast<char*>(packet.data.data()), packet.data.size()};
  header = {nullptr, 0, &bytes_, 1, control_.data(), 0, 0};
  if (packet.peer.family() != none) {
    const SocketAddress peer(packet.peer);
    header.msg_namelen = std::min<socklen_t>(peer.size, sizeof peer_);
    header.msg_name = std::memcpy(&peer_, &peer.storage, sizeof peer_);
  }
  if (packet.local.family() == ipv4) {
    in_pktinfo info{};
    std::memcpy(&info.ipi_spec_dst, SocketAddress::ip_of(packet.local).data(), sizeof info.ipi_spec_dst);
    attach_info(header, IPPROTO_IP, IP_PKTINFO, info);
  } else if (packet.local.family() == ipv6) {
    sockaddr_in6 local{};
    const SocketAddress raw(packet.local);
    std::memcpy(&local, &raw.storage, sizeof local);
    attach_info(header, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{local.sin6_addr, local.sin6_scope_id});
  }
}

}  // namespace dunlin::net::detail
