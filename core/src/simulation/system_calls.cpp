// The simulated network, in the forms that the kernel has.
#include "simulation/system_calls.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <cstring>

#include "simulation/world.hpp"

namespace dunlin::detail {
namespace {

/// As libc gives it.
int with_errno(long result) noexcept {
  if (result < 0) errno = static_cast<int>(-result);
  return result < 0 ? -1 : static_cast<int>(result);
}

int refuse(std::string_view why, int error) noexcept {
  if (Director* simulation = director) simulation->refuse(why);
  return with_errno(-error);
}

/// Calls `use` with the network and the socket.
template <class Use>
int on_socket(int fd, Use use) {
  World* world = World::current();
  if (world == nullptr || fd < first_simulated_descriptor) return refuse(real_socket_complaint, ENOTSOCK);
  SimSocket* socket = world->network.find_socket(static_cast<std::size_t>(fd - world->first_descriptor));
  return with_errno(socket != nullptr ? use(world->network, *socket) : -EBADF);
}

long as_descriptor(long number) noexcept {
  return number < 0 ? number : number + World::current()->first_descriptor;
}

Endpoint endpoint_in(const void* address) noexcept {
  sockaddr_in ipv4{};
  std::memcpy(&ipv4, address, sizeof ipv4);
  return {ntohl(ipv4.sin_addr.s_addr), ntohs(ipv4.sin_port)};
}

long store(Endpoint endpoint, void* address, socklen_t* size) noexcept {
  const sockaddr_in ipv4{AF_INET, htons(endpoint.port), {htonl(endpoint.ip)}, {}};
  std::memcpy(address, &ipv4, sizeof ipv4);
  *size = sizeof ipv4;
  return 0;
}

std::string bytes_in(const msghdr& message, std::size_t most = SIZE_MAX) {
  std::string bytes;
  for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen))
    bytes.append(
        std::string_view(static_cast<const char*>(part.iov_base), std::min(part.iov_len, most - bytes.size())));
  return bytes;
}

int open_socket(int family, int type, int /*protocol*/) {
  if (family == AF_INET6) return with_errno(-EAFNOSUPPORT);
  if (family != AF_INET) return refuse("a Unix socket is used, and a simulation has only IPv4", EAFNOSUPPORT);
  if (World::current() == nullptr) return refuse("a real thread opens a socket", EPERM);
  return with_errno(
      as_descriptor(World::current()->network.open((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_DGRAM)));
}

int accept_socket(int fd, sockaddr* peer, socklen_t* size, int /*flags*/) {
  return on_socket(fd, [&](Network& network, SimSocket& listener) {
    const long number = Network::accept(listener);
    if (number >= 0) store(network.find_socket(static_cast<std::size_t>(number))->remote, peer, size);
    return as_descriptor(number);
  });
}

int close_any(int fd) {
  if (fd < first_simulated_descriptor) return real_kernel.close(fd);
  return on_socket(fd, [](Network& network, SimSocket& socket) { return network.close(socket), 0L; });
}

int receive_packets(int fd, mmsghdr* messages, unsigned most, int /*flags*/, timespec* /*timeout*/) {
  return on_socket(fd, [&](Network& /*network*/, SimSocket& socket) -> long {
    if (socket.has_crashed) return -ENETDOWN;
    if (socket.error != 0) return -std::exchange(socket.error, 0);
    unsigned count = 0;
    for (; count < most && !socket.datagrams.empty(); socket.datagrams.pop_front()) {
      auto& [header, size] = messages[count++];
      const auto& [from, bytes] = socket.datagrams.front();
      size = static_cast<unsigned>(bytes.copy(static_cast<char*>(header.msg_iov->iov_base), header.msg_iov->iov_len));
      header.msg_flags = size < bytes.size() ? MSG_TRUNC : 0;
      header.msg_controllen = 0;
      store(from, header.msg_name, &header.msg_namelen);
    }
    return count != 0 ? long{count} : -EAGAIN;
  });
}

/// The kernel too may take only the first.
int send_packets(int fd, mmsghdr* messages, unsigned /*count*/, int /*flags*/) {
  return on_socket(fd, [&header = messages->msg_hdr](Network& network, SimSocket& socket) {
    const auto to = header.msg_name != nullptr ? std::optional(endpoint_in(header.msg_name)) : std::nullopt;
    const long sent = network.send_datagram(socket, to, bytes_in(header));
    return sent < 0 ? sent : 1;
  });
}

/// dunlin asks only for TCP_INFO.
int get_option(int fd, int /*level*/, int /*name*/, void* value, socklen_t* size) {
  return on_socket(fd, [&](Network& /*network*/, const SimSocket& socket) {
    tcp_info info{};
    info.tcpi_bytes_acked = socket.delivered;
    std::memcpy(value, &info, std::min<std::size_t>(*size, sizeof info));
    return 0L;
  });
}

int set_option(int fd, int level, int name, const void* /*value*/, socklen_t /*size*/) {
  return on_socket(fd, [&](Network& /*network*/, SimSocket& socket) {
    socket.resets_on_close |= level == SOL_SOCKET && name == SO_LINGER;
    return 0L;
  });
}

int count_bytes(int fd, unsigned long request, int* count) {
  return on_socket(fd, [&](Network& /*network*/, const SimSocket& socket) {
    *count = static_cast<int>(request == FIONREAD ? socket.unread() : socket.sent - socket.delivered);
    return 0L;
  });
}

int poll_one(pollfd* polled, nfds_t /*count*/, int /*timeout*/) {
  return on_socket(polled->fd, [&](Network& /*network*/, const SimSocket& socket) {
    polled->revents = static_cast<short>(static_cast<int>(socket.readiness()) & (polled->events | POLLERR | POLLHUP));
    return polled->revents != 0 ? 1L : 0L;
  });
}

int control_set(int /*set*/, int operation, int fd, epoll_event* event) {
  return on_socket(fd, [&](Network& network, SimSocket& socket) {
    return network.watch(socket, operation == EPOLL_CTL_DEL ? epoll_event() : *event), 0L;
  });
}

struct FoundName {
  addrinfo info;
  sockaddr_in address;
};

int look_up(const char* name, const char* /*service*/, const addrinfo* /*wanted*/, addrinfo** first) {
  const std::optional<std::size_t> host =
      World::current() != nullptr ? World::current()->network.find_host(name) : std::nullopt;
  if (!host && std::string_view(name) != "localhost") return EAI_NONAME;
  auto* found = new FoundName{};
  store({host ? Network::address_of(*host) : INADDR_LOOPBACK, 0}, &found->address, &found->info.ai_addrlen);
  found->info.ai_addr = reinterpret_cast<sockaddr*>(&found->address);
  *first = &found->info;
  return 0;
}

}  // namespace

constexpr Kernel simulated_kernel = {
    .socket = open_socket,
    .bind =
        [](int fd, const sockaddr* address, socklen_t /*size*/) {
          return on_socket(
              fd, [&](Network& network, SimSocket& socket) { return network.bind(socket, endpoint_in(address)); });
        },
    .listen = [](int fd, int /*backlog*/) { return on_socket(fd, std::mem_fn(&Network::listen)); },
    .accept4 = accept_socket,
    .connect =
        [](int fd, const sockaddr* address, socklen_t /*size*/) {
          return on_socket(
              fd, [&](Network& network, SimSocket& socket) { return network.connect(socket, endpoint_in(address)); });
        },
    .shutdown =
        [](int fd, int /*how*/) {
          return on_socket(fd, [](Network& network, SimSocket& socket) { return network.finish_sending(socket), 0L; });
        },
    .close = close_any,
    .recv = [](int fd, void* bytes, size_t size, int /*flags*/) -> ssize_t {
      return on_socket(fd, [&](Network& network, SimSocket& socket) {
        return network.receive(socket, {static_cast<char*>(bytes), size});
      });
    },
    .send = [](int fd, const void* bytes, size_t size, int /*flags*/) -> ssize_t {
      return on_socket(fd, [&](Network& network, SimSocket& socket) {
        return network.send(socket, {static_cast<const char*>(bytes), size});
      });
    },
    .sendmsg = [](int fd, const msghdr* message, int /*flags*/) -> ssize_t {
      return on_socket(fd, [&](Network& network, SimSocket& socket) {
        return network.send(socket, bytes_in(*message, socket.window));
      });
    },
    .sendfile = [](int, int, off_t*, size_t) -> ssize_t { return with_errno(-EINVAL); },  // so the file is copied
    .recvmmsg = receive_packets,
    .sendmmsg = send_packets,
    .getsockname =
        [](int fd, sockaddr* address, socklen_t* size) {
          return on_socket(
              fd, [&](Network& /*network*/, const SimSocket& socket) { return store(socket.local, address, size); });
        },
    .getpeername =
        [](int fd, sockaddr* address, socklen_t* size) {
          return on_socket(
              fd, [&](Network& /*network*/, const SimSocket& socket) { return store(socket.remote, address, size); });
        },
    .getsockopt = get_option,
    .setsockopt = set_option,
    .count_bytes = count_bytes,
    .poll = poll_one,
    .epoll_ctl = control_set,
    .epoll_wait =
        [](int /*set*/, epoll_event* events, int /*most*/, int /*timeout*/) {
          World* world = World::current();
          return world != nullptr && world->network.has_news() && world->network.harvest(*events) ? 1 : 0;
        },
    .getaddrinfo = look_up,
    .freeaddrinfo = [](addrinfo* first) { delete reinterpret_cast<FoundName*>(first); },
};

}  // namespace dunlin::detail
