// The one boundary between dunlin's sockets and the kernel. A simulation puts its own network behind it.
//
// The entries are libc's functions, so a call costs what it would through the loader's own table.
#pragma once

#include <netdb.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

namespace dunlin::detail {

/// No real descriptor has such a number.
inline constexpr int first_simulated_descriptor = 1 << 30;

struct Kernel {
  int (*socket)(int family, int type, int protocol);
  int (*bind)(int fd, const sockaddr* address, socklen_t size);
  int (*listen)(int fd, int backlog);
  int (*accept4)(int fd, sockaddr* peer, socklen_t* size, int flags);
  int (*connect)(int fd, const sockaddr* address, socklen_t size);
  int (*shutdown)(int fd, int how);
  int (*close)(int fd);

  ssize_t (*recv)(int fd, void* bytes, size_t size, int flags);
  ssize_t (*send)(int fd, const void* bytes, size_t size, int flags);
  ssize_t (*sendmsg)(int fd, const msghdr* message, int flags);
  ssize_t (*sendfile)(int fd, int file, off_t* offset, size_t size);
  int (*recvmmsg)(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout);
  int (*sendmmsg)(int fd, mmsghdr* messages, unsigned count, int flags);

  int (*getsockname)(int fd, sockaddr* address, socklen_t* size);
  int (*getpeername)(int fd, sockaddr* address, socklen_t* size);
  int (*getsockopt)(int fd, int level, int name, void* value, socklen_t* size);
  int (*setsockopt)(int fd, int level, int name, const void* value, socklen_t size);
  /// `ioctl`, for FIONREAD and TIOCOUTQ.
  int (*count_bytes)(int fd, unsigned long request, int* count);

  int (*poll)(pollfd* polled, nfds_t count, int timeout);
  int (*epoll_ctl)(int set, int operation, int fd, epoll_event* event);
  int (*epoll_wait)(int set, epoll_event* events, int most, int timeout);

  int (*getaddrinfo)(const char* host, const char* service, const addrinfo* wanted, addrinfo** first);
  void (*freeaddrinfo)(addrinfo* first);
};

/// It changes only while no runtime is running.
extern Kernel kernel;
extern const Kernel real_kernel;

}  // namespace dunlin::detail
