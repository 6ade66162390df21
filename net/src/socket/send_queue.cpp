#include "net/internal/send_queue.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "core/internal/kernel.hpp"

namespace dunlin::net::detail {

std::size_t bytes_unacknowledged(const Socket& socket) {
  int count = 0;
  std::ignore = socket.control([&](int fd) { return kernel.count_bytes(fd, TIOCOUTQ, &count); });
  return static_cast<std::size_t>(count);
}

std::uint64_t bytes_acknowledged(const Socket& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  std::ignore = socket.control([&](int fd) { return kernel.getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size); });
  return info.tcpi_bytes_acked;
}

}  // namespace dunlin::net::detail
