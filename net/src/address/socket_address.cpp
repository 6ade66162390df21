#include "address/socket_address.hpp"

#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "core/internal/kernel.hpp"

namespace dunlin::net::detail {
namespace {

using Family = net::Address::Family;

constexpr std::size_t path_offset = offsetof(sockaddr_un, sun_path);
constexpr std::size_t mapped_ipv4_offset = 12;

template <class T>
T load(const sockaddr_storage& storage) noexcept {
  T value;
  std::memcpy(&value, &storage, sizeof value);
  return value;
}

}  // namespace

SocketAddress::SocketAddress(const net::Address& address) noexcept {
  const auto store = [this](const auto& value, std::size_t used) {
    std::memcpy(&storage, &value, sizeof value);
    size = static_cast<socklen_t>(used);
  };
  if (address.fields_.family == Family::ipv4) {
    sockaddr_in ipv4{};
    ipv4.sin_family = AF_INET;
    ipv4.sin_port = htons(address.fields_.port);
    std::memcpy(&ipv4.sin_addr, address.fields_.ip.data(), sizeof ipv4.sin_addr);
    store(ipv4, sizeof ipv4);
  } else if (address.fields_.family == Family::ipv6) {
    sockaddr_in6 ipv6{};
    ipv6.sin6_family = AF_INET6;
    ipv6.sin6_port = htons(address.fields_.port);
    ipv6.sin6_scope_id = address.fields_.zone;
    std::memcpy(&ipv6.sin6_addr, address.fields_.ip.data(), sizeof ipv6.sin6_addr);
    store(ipv6, sizeof ipv6);
  } else if (address.has_path()) {
    sockaddr_un local{};
    local.sun_family = AF_UNIX;
    const std::size_t length = address.fields_.path->copy(local.sun_path, sizeof local.sun_path);
    if (local.sun_path[0] == '@') local.sun_path[0] = '\0';
    store(local, path_offset + length);
  }
}

SocketAddress SocketAddress::of(int fd) noexcept {
  SocketAddress address;
  kernel.getsockname(fd, address.get(), &address.size);
  return address;
}

net::Address SocketAddress::to_address() const {
  net::Address address;
  if (family() == AF_INET) {
    const auto ipv4 = load<sockaddr_in>(storage);
    address.fields_.family = Family::ipv4;
    address.fields_.port = ntohs(ipv4.sin_port);
    std::memcpy(address.fields_.ip.data(), &ipv4.sin_addr, sizeof ipv4.sin_addr);
  } else if (family() == AF_INET6) {
    const auto ipv6 = load<sockaddr_in6>(storage);
    const bool mapped = IN6_IS_ADDR_V4MAPPED(&ipv6.sin6_addr);
    address.fields_.family = mapped ? Family::ipv4 : Family::ipv6;
    address.fields_.port = ntohs(ipv6.sin6_port);
    address.fields_.zone = ipv6.sin6_scope_id;
    std::ranges::copy(std::span(ipv6.sin6_addr.s6_addr).subspan(mapped ? mapped_ipv4_offset : 0),
                      address.fields_.ip.begin());
  } else if (family() == AF_UNIX) {
    if (size <= path_offset) return net::Address::of_path({});  // a client that never bound
    const auto local = load<sockaddr_un>(storage);
    std::string path(local.sun_path, std::min(size - path_offset, sizeof local.sun_path));
    if (path.front() == '\0') {
      path.front() = '@';
    } else {
      path.resize(std::min(path.find('\0'), path.size()));
    }
    return net::Address::of_path(std::move(path));
  }
  return address;
}

}  // namespace dunlin::net::detail
