#include "simulation/network.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace dunlin::detail {
namespace {

constexpr std::uint32_t first_host_address = 10U << 24 | 1;
constexpr std::uint32_t loopback_address = 127U << 24 | 1;
constexpr Network::Latency loopback_latency = {2us, 20us};
constexpr std::uint16_t first_ephemeral_port = 32768;
constexpr std::uint16_t ephemeral_ports = 28232;

bool is_loopback(std::uint32_t ip) noexcept {
  return ip >> 24 == loopback_address >> 24;
}

}  // namespace

std::size_t Network::add_host(std::string_view name) {
  hosts_.push_back({.name = std::string(name)});
  return hosts_.size() - 1;
}

std::optional<std::size_t> Network::find_host(std::string_view name) const {
  const auto found = std::ranges::find(hosts_, name, &Host::name);
  return found != hosts_.end() ? std::optional<std::size_t>(found - hosts_.begin()) : std::nullopt;
}

std::uint32_t Network::address_of(std::size_t host) noexcept {
  return first_host_address + static_cast<std::uint32_t>(host);
}

std::optional<std::size_t> Network::host_at(std::uint32_t ip, std::size_t from) const noexcept {
  if (ip == 0 || is_loopback(ip)) return from;
  return ip - first_host_address < hosts_.size() ? std::optional<std::size_t>(ip - first_host_address) : std::nullopt;
}

void Network::crash(std::size_t host) {
  ++hosts_[host].life;
  hosts_[host].is_up = false;
  hosts_[host].ports.clear();
  for (SimSocket& socket : sockets_) {
    if (socket.host != host || std::exchange(socket.has_crashed, true)) continue;
    socket.datagrams.clear();
    socket.taken = socket.inbox.size();
    for (SimSocket* waiting : std::exchange(socket.backlog, {})) waiting->is_closed = true;
    break_off(socket, ECONNRESET);
    vanish(socket);
  }
}

Network::Life Network::boot(std::size_t host) {
  hosts_[host].is_up = true;
  resume_stalled();
  return {host, hosts_[host].life};
}

void Network::set_blocked(std::size_t from, std::size_t to, bool is_blocked) {
  paths_[{from, to}].is_blocked = is_blocked;
  if (!is_blocked) resume_stalled();
}

void Network::unblock_all() {
  for (auto& [ends, path] : paths_) path.is_blocked = false;
  resume_stalled();
}

void Network::set_loss(double share) {
  if (std::exchange(loss_, share) == 1) resume_stalled();
}

bool Network::can_pass(std::size_t from, std::size_t to) const {
  if (loss_ == 1 && from != to) return false;
  const auto path = paths_.find({from, to});
  return hosts_[to].is_up && (path == paths_.end() || !path->second.is_blocked);
}

Duration Network::delay(std::size_t from, std::size_t to) {
  const auto path = paths_.find({from, to});
  const Latency range = from == to             ? loopback_latency
                        : path != paths_.end() ? path->second.latency.value_or(latency)
                                               : latency;
  return dice_.between(range.least, range.most);
}

void Network::plan(TimePoint moment, Task task) {
  under_way_ += task.is_packet ? 1 : 0;
  agenda_.emplace(moment, std::move(task));
}

void Network::run_until(TimePoint moment) {
  while (next_event() <= moment) {
    Task task = std::move(agenda_.extract(agenda_.begin()).mapped());
    under_way_ -= task.is_packet ? 1 : 0;
    task.run();
  }
}

void Network::note(const SimSocket& socket, const char* text, std::uint64_t amount) {
  journal_.add({name_of(socket.host), text, socket.number, amount, name_of(socket.remote_host)});
}

SimSocket& Network::make_socket(std::size_t host) {
  return sockets_.emplace_back(SimSocket{.number = sockets_.size(), .host = host, .life = hosts_[host].life});
}

SimSocket* Network::find_socket(std::size_t number) noexcept {
  return number < sockets_.size() && !sockets_[number].is_closed ? &sockets_[number] : nullptr;
}

const SimSocket* Network::any_open_socket() const noexcept {
  const auto found = std::ranges::find(sockets_, false, &SimSocket::is_closed);
  return found != sockets_.end() ? &*found : nullptr;
}

long Network::open(bool is_udp) {
  if (is_over(caller)) return -ENETDOWN;
  SimSocket& socket = make_socket(caller.host);
  socket.is_udp = is_udp;
  socket.is_closed = false;
  return static_cast<long>(socket.number);
}

long Network::bind(SimSocket& socket, Endpoint wanted) {
  if (socket.has_crashed) return -ENETDOWN;
  if (host_at(wanted.ip, socket.host) != socket.host) return -EADDRNOTAVAIL;
  Host& host = hosts_[socket.host];
  for (std::uint16_t tries = 0; wanted.port == 0 && tries < ephemeral_ports; ++tries) {
    host.last_port = static_cast<std::uint16_t>((host.last_port + 1) % ephemeral_ports);
    const auto port = static_cast<std::uint16_t>(first_ephemeral_port + host.last_port);
    if (!host.ports.contains({socket.is_udp, port})) wanted.port = port;
  }
  if (wanted.port == 0 || !host.ports.try_emplace({socket.is_udp, wanted.port}, &socket).second) return -EADDRINUSE;
  socket.local = wanted;
  return 0;
}

SimSocket* Network::bound_to(std::size_t host, bool is_udp, Endpoint endpoint) const {
  const auto found = hosts_[host].ports.find({is_udp, endpoint.port});
  if (found == hosts_[host].ports.end()) return nullptr;
  const std::uint32_t own = found->second->local.ip;
  return own == 0 || own == endpoint.ip ? found->second : nullptr;
}

Endpoint Network::source_for(const SimSocket& socket, Endpoint remote) noexcept {
  const std::uint32_t usual = is_loopback(remote.ip) ? loopback_address : address_of(socket.host);
  return {socket.local.ip != 0 ? socket.local.ip : usual, socket.local.port};
}

// Called again, it says how the first call went.
long Network::connect(SimSocket& socket, Endpoint remote) {
  using enum SimSocket::State;
  if (socket.state == broken) return socket.error != 0 ? -std::exchange(socket.error, 0) : -ECONNABORTED;
  if (socket.state != fresh) return socket.state == connected ? 0 : -EALREADY;
  if (remote.ip == 0) remote.ip = loopback_address;
  const std::optional<std::size_t> host = host_at(remote.ip, socket.host);
  if (!host) return -ENETUNREACH;
  if (const long bound = socket.local.port == 0 ? bind(socket, {}) : 0; bound != 0) return bound;
  socket.local = source_for(socket, remote);
  socket.remote = remote;
  socket.remote_host = *host;
  socket.state = socket.is_udp ? connected : connecting;
  if (socket.is_udp) return 0;
  note(socket, "socket {0} dials {2}:{1}", remote.port);
  socket.window = dice_.one_of<std::size_t>({8 << 10, 64 << 10, 1 << 20});
  transmit(socket, {Segment::Kind::syn});
  return -EINPROGRESS;
}

void Network::close(SimSocket& socket) {
  note(socket, "socket {0} closes");
  socket.is_closed = true;
  socket.interest = {};
  auto& ports = hosts_[socket.host].ports;
  if (const auto port = ports.find({socket.is_udp, socket.local.port}); port != ports.end() && port->second == &socket)
    ports.erase(port);
  socket.datagrams.clear();
  if (!socket.is_udp) close_stream(socket);
}

void Network::watch(SimSocket& socket, epoll_event interest) {
  socket.interest = interest;
  signal(socket);
}

void Network::signal(SimSocket& socket) {
  if (socket.interest.events != 0 && !std::exchange(socket.is_signalled, true)) signalled_.push_back(&socket);
}

bool Network::harvest(epoll_event& event) {
  SimSocket& socket = *signalled_.back();
  signalled_.pop_back();
  socket.is_signalled = false;
  caller = {socket.host, socket.life};
  event = socket.interest;
  event.events = socket.readiness() & (socket.interest.events | EPOLLERR | EPOLLHUP);
  return socket.interest.events != 0 && event.events != 0;
}

}  // namespace dunlin::detail
