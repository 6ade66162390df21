#include "core/internal/kernel.hpp"

#include <dunlin/detail/unique_fd.hpp>

#include <sys/ioctl.h>
#include <sys/sendfile.h>

namespace dunlin::detail {

constexpr Kernel real_kernel = {
    .socket = ::socket,
    .bind = ::bind,
    .listen = ::listen,
    .accept4 = ::accept4,
    .connect = ::connect,
    .shutdown = ::shutdown,
    .close = ::close,
    .recv = ::recv,
    .send = ::send,
    .sendmsg = ::sendmsg,
    .sendfile = ::sendfile,
    .recvmmsg = ::recvmmsg,
    .sendmmsg = ::sendmmsg,
    .getsockname = ::getsockname,
    .getpeername = ::getpeername,
    .getsockopt = ::getsockopt,
    .setsockopt = ::setsockopt,
    .count_bytes = [](int fd, unsigned long request, int* count) { return ioctl(fd, request, count); },
    .poll = ::poll,
    .epoll_ctl = ::epoll_ctl,
    .epoll_wait = ::epoll_wait,
    .getaddrinfo = ::getaddrinfo,
    .freeaddrinfo = ::freeaddrinfo,
};

constinit Kernel kernel = real_kernel;

void close_descriptor(int fd) noexcept {
  kernel.close(fd);
}

}  // namespace dunlin::detail
