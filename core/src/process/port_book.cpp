#include "process/port_book.hpp"

#include <netinet/in.h>

#include <cerrno>

namespace dunlin::detail {
namespace {

/// Returns false with errno set.
bool hold_port(int fd, const PortRequest& request) noexcept {
  const auto set = [fd](int level, int name, int value) {
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
  };
  if (request.address.ss_family == AF_INET6 && !set(IPPROTO_IPV6, IPV6_V6ONLY, 0)) return false;
  if (request.reuse_port && !set(SOL_SOCKET, SO_REUSEPORT, 1)) return false;
  if (request.is_udp) return bind(fd, reinterpret_cast<const sockaddr*>(&request.address), request.size) == 0;
  // The bind passes over old connections and fails beside any listener. Afterwards only SO_REUSEPORT may join it.
  return set(SOL_SOCKET, SO_REUSEADDR, 1) &&
         bind(fd, reinterpret_cast<const sockaddr*>(&request.address), request.size) == 0 &&
         set(SOL_SOCKET, SO_REUSEADDR, 0) && set(SOL_SOCKET, SO_REUSEPORT, 1);
}

}  // namespace

PortGrant grant_of(const UniqueFd& socket) noexcept {
  PortGrant grant{};
  socklen_t size = sizeof grant.address;
  if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(&grant.address), &size) != 0) grant.error = errno;
  return grant;
}

PortGrant PortBook::reserve(const PortRequest& request) {
  const std::string key = to_link_body(request);
  if (const auto found = grants_.find(key); found != grants_.end()) return found->second;

  UniqueFd fd(socket(request.address.ss_family, (request.is_udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC, 0));
  if (!fd || !hold_port(fd.get(), request)) return {.address = {}, .error = errno};
  const PortGrant grant = grants_[key] = grant_of(fd);
  if (!request.is_udp) held_.push_back(std::move(fd));  // a UDP socket would take packets, so it is only a trial
  return grant;
}

}  // namespace dunlin::detail
