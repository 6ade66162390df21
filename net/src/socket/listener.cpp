#include <dunlin/net/listener.hpp>

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "address/socket_address.hpp"
#include "core/internal/kernel.hpp"
#include "core/internal/listener_record.hpp"
#include "net/internal/conn_access.hpp"
#include "socket/open.hpp"

namespace dunlin::net {

using detail::SocketAddress;
using detail::UniqueFd;

/// The file of a Unix socket. It is removed only if it is still the one that was made here.
class Listener::SocketFile {
 public:
  explicit SocketFile(std::string path) : path_(std::move(path)), inode_(inode_at(path_)) {}

  /// Zero if `path` is not a socket.
  static ino_t inode_at(const std::string& path) noexcept {
    struct stat status{};
    return lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
  }

  void remove() noexcept {
    const ino_t inode = inode_.exchange(0);
    if (inode != 0 && inode == inode_at(path_)) unlink(path_.c_str());
  }

 private:
  std::string path_;
  std::atomic<ino_t> inode_;
};

namespace {

/// Whether `error` belongs to the connection that was being accepted, and not to the listener. See accept(2).
bool is_the_peers_fault(int error) noexcept {
  return error == ECONNABORTED || error == EPROTO || error == ENETDOWN || error == ENOPROTOOPT || error == EHOSTDOWN ||
         error == ENONET || error == EHOSTUNREACH || error == ENETUNREACH || error == EOPNOTSUPP;
}

/// Fails as `accept` does, if that would.
int check_backlog(int listener) noexcept {
  pollfd polled{.fd = listener, .events = POLLIN, .revents = 0};
  if (detail::kernel.poll(&polled, 1, 0) > 0) return 0;
  errno = EAGAIN;
  return -1;
}

int accept_one(int listener, SocketAddress& peer) noexcept {
  for (;;) {
    const int fd = detail::kernel.accept4(listener, peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0 || !is_the_peers_fault(errno)) return fd;
  }
}

Conn make_conn(std::size_t fd, const Address& listener, const SocketAddress& peer) {
  detail::Socket socket(UniqueFd(static_cast<int>(fd)), peer.family(), detail::Socket::Source::accepted);
  Address client = peer.to_address();
  detail::spare_local_client(static_cast<int>(fd), listener, client);
  return detail::ConnAccess::make(std::move(socket), std::move(client));
}

bool nobody_listens_at(const SocketAddress& address) {
  const Result<UniqueFd> probe = detail::open_stream_socket(AF_UNIX);
  return probe && detail::kernel.connect(probe->get(), address.get(), address.size) < 0 && errno == ECONNREFUSED;
}

Result<UniqueFd> bind_and_listen(const Address& address, ListenOptions options, const detail::ListenerRecord& record) {
  SocketAddress raw(address);
  if (detail::is_worker_process()) {
    if (raw.family() == AF_UNIX) return fail(std::errc::not_supported, "several processes cannot share a Unix socket");
    DUNLIN_TRY(record.reserve_port(raw.storage, raw.size, options.reuse_port));
    options.reuse_port = true;
  }
  // Older kernels accept the option there, and ignore it.
  if (options.reuse_port && raw.family() == AF_UNIX)
    return fail(std::errc::not_supported, "reuse_port is only for TCP");
  UniqueFd fd = DUNLIN_TRY(detail::open_stream_socket(raw.family()));
  DUNLIN_TRY(detail::probe_remote_clients(fd.get(), address));
  if (raw.family() != AF_UNIX) DUNLIN_TRY(detail::set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1));
  if (raw.family() == AF_INET6) DUNLIN_TRY(detail::set_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0));
  if (options.reuse_port) DUNLIN_TRY(detail::set_option(fd.get(), SOL_SOCKET, SO_REUSEPORT, 1));
  DUNLIN_TRY(detail::check_call(detail::kernel.bind(fd.get(), raw.get(), raw.size)));
  DUNLIN_TRY(detail::check_call(detail::kernel.listen(fd.get(), options.backlog)));
  return fd;
}

/// Whether a socket that systemd has bound to `given` serves for `wanted`.
bool serves_for(const Address& given, const Address& wanted) {
  if (given.family() == Address::Family::local || wanted.family() == Address::Family::local) return given == wanted;
  const auto is_wildcard = [](const Address& each) { return each.host() == "::" || each.host() == "0.0.0.0"; };
  if (wanted.port() == 0) return given.host() == wanted.host();
  return given.port() == wanted.port() && (given.host() == wanted.host() || is_wildcard(given) || is_wildcard(wanted));
}

/// Gives it the settings that a socket of dunlin's own would have.
Result<UniqueFd> adapt_inherited(UniqueFd fd) {
  DUNLIN_TRY(detail::check_call(fcntl(fd.get(), F_SETFL, O_NONBLOCK)));
  const SocketAddress bound = SocketAddress::of(fd.get());
  if (bound.family() != AF_UNIX) DUNLIN_TRY(detail::set_option(fd.get(), IPPROTO_TCP, TCP_NODELAY, 1));
  DUNLIN_TRY(detail::probe_remote_clients(fd.get(), bound.to_address()));
  return fd;
}

}  // namespace

Result<Listener> listen(const Context& ctx, std::string_view address, const ListenOptions& options) {
  const Address wanted = DUNLIN_TRY(detail::address_to_bind(ctx, address));
  const std::string path = wanted.family() == Address::Family::local ? wanted.host() : "";
  const bool has_file = !path.empty() && !path.starts_with('@');
  Listener listener;
  listener.record_ = std::make_unique<detail::ListenerRecord>(wanted.to_string());
  UniqueFd inherited =
      listener.record_->inherit([&](int given) { return serves_for(SocketAddress::of(given).to_address(), wanted); });
  if (!inherited && has_file && Listener::SocketFile::inode_at(path) != 0 && nobody_listens_at(SocketAddress(wanted))) {
    unlink(path.c_str());
  }
  Result<UniqueFd> fd =
      inherited ? adapt_inherited(std::move(inherited)) : bind_and_listen(wanted, options, *listener.record_);
  if (!fd) return fail(fd.error().wrap(fmt::format("listen on {}", address)));

  listener.address_ = SocketAddress::of(fd->get()).to_address();
  listener.record_->open(fd->get());
  listener.socket_ = detail::Socket(*std::move(fd), SocketAddress(wanted).family());
  if (has_file) listener.file_ = std::make_unique<Listener::SocketFile>(path);
  return listener;
}

Listener::Listener() noexcept = default;
Listener::Listener(Listener&& other) noexcept = default;

Listener& Listener::operator=(Listener&& other) noexcept {
  Listener taken(std::move(other));
  std::swap(socket_, taken.socket_);
  std::swap(address_, taken.address_);
  std::swap(file_, taken.file_);
  std::swap(record_, taken.record_);
  return *this;
}

Listener::~Listener() {
  close();
}

void Listener::close() noexcept {
  if (file_ && record_->is_last_user()) file_->remove();
  if (record_) record_->close();
  socket_.close();
}

Result<Conn> Listener::accept(const Context& ctx) {
  if (record_) record_->note_accepting();
  SocketAddress peer;
  // The kernel makes a whole socket before it looks at the backlog, so a vain accept costs several polls. A later try
  // follows the news of a client, and is seldom vain.
  bool is_first_try = true;
  const std::size_t fd = DUNLIN_TRY(socket_.retry(ctx, detail::Direction::in, [&](int listener) {
    return std::exchange(is_first_try, false) && check_backlog(listener) < 0 ? -1 : accept_one(listener, peer);
  }));
  return make_conn(fd, address_, peer);
}

Result<> Listener::await_arrival(const Context& ctx) {
  DUNLIN_TRY(socket_.retry(ctx, detail::Direction::in, [](int listener) { return check_backlog(listener); }));
  return {};
}

std::optional<Conn> Listener::accept_waiting() {
  SocketAddress peer;
  const Result<std::size_t> fd = socket_.control([&](int listener) { return accept_one(listener, peer); });
  return fd ? std::optional(make_conn(*fd, address_, peer)) : std::nullopt;
}

}  // namespace dunlin::net
