#include "net/internal/time_waited.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <ctime>

#include "core/internal/kernel.hpp"

namespace dunlin::net::detail {

Duration time_since_last_input(const Socket& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  std::ignore = socket.control([&](int fd) { return kernel.getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size); });
  timespec tick{};  // in which the kernel counts
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return std::max(std::chrono::milliseconds(info.tcpi_last_data_recv) - Duration(tick.tv_nsec), Duration());
}

}  // namespace dunlin::net::detail
