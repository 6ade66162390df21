// TCP as a program sees it on Linux: bytes in order, a window, resets, and the time that the kernel takes to give up.
//
// A segment that cannot pass waits at its sender, which stands for being sent again until it can.
#include <algorithm>
#include <cerrno>
#include <utility>

#include "simulation/network.hpp"

namespace dunlin::detail {
namespace {

using Kind = Segment::Kind;
using State = SimSocket::State;

// Linux's defaults, and dunlin's settings for keep-alive.
constexpr Duration time_to_give_up_dialling = 127s;
constexpr Duration time_to_give_up_sending = 924s;
constexpr Duration time_to_miss_idle_peer = 435s;
constexpr Duration time_to_dial_again = 1s;
constexpr Duration first_retransmission = 200ms;

constexpr std::uint64_t writes_per_short_write = 16;
constexpr std::uint64_t segments_per_split = 4;

/// Ten packets, as for a new connection. The rest of what has not arrived is still in the sender's kernel.
constexpr std::size_t most_bytes_in_flight = 14'600;

/// A reset follows what is in flight, and the rest is never sent.
void drop_unsent(SimSocket& socket) {
  std::size_t room = most_bytes_in_flight;
  for (auto segment = socket.outgoing.begin(); segment != socket.outgoing.end(); ++segment) {
    if (segment->bytes.size() > room) {
      segment->bytes.resize(room);
      socket.outgoing.erase(std::next(segment), socket.outgoing.end());
      return;
    }
    room -= segment->bytes.size();
  }
}

}  // namespace

long Network::listen(SimSocket& socket) {
  if (socket.state != State::fresh) return -EINVAL;
  socket.state = State::listening;
  note(socket, "socket {0} listens on port {1}", socket.local.port);
  return 0;
}

long Network::accept(SimSocket& listener) {
  if (listener.state != State::listening) return -EINVAL;
  if (listener.backlog.empty()) return -EAGAIN;
  const auto number = static_cast<long>(listener.backlog.front()->number);
  listener.backlog.pop_front();
  return number;
}

// What came before a reset can still be read. The reset is reported once, to a read or to a write.
long Network::receive(SimSocket& socket, std::span<char> room) {
  if (socket.unread() == 0) {
    if (socket.has_got_fin) return 0;
    return socket.state == State::broken ? -std::exchange(socket.error, 0) : -EAGAIN;
  }
  const std::size_t count = socket.inbox.copy(room.data(), room.size(), socket.taken);
  socket.taken += count;
  if (socket.taken > socket.unread()) socket.inbox.erase(0, std::exchange(socket.taken, 0));
  socket.unannounced += count;
  if (socket.state == State::connected && socket.unannounced >= socket.window / 4)
    transmit(socket, {.kind = Kind::window, .freed = std::exchange(socket.unannounced, 0)});
  return static_cast<long>(count);
}

long Network::send(SimSocket& socket, std::string_view bytes) {
  if (socket.error != 0) return -std::exchange(socket.error, 0);
  if (socket.state != State::connected || socket.has_sent_fin || is_over(caller)) return -EPIPE;
  if (bytes.empty()) return 0;
  if (socket.window_used == socket.window) return -EAGAIN;
  bytes = bytes.substr(0, socket.window - socket.window_used);
  if (dice_.one_in(writes_per_short_write)) bytes = bytes.substr(0, 1 + dice_.below(bytes.size()));
  socket.window_used += bytes.size();
  socket.sent += bytes.size();
  note(socket, "socket {0} sends {1} bytes to {2}", bytes.size());
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t size = dice_.one_in(segments_per_split) ? 1 + dice_.below(rest.size()) : rest.size();
    transmit(socket, {Kind::data, std::string(rest.substr(0, size))});
    rest.remove_prefix(size);
  }
  return static_cast<long>(bytes.size());
}

void Network::finish_sending(SimSocket& socket) {
  if (socket.state == State::connected && !std::exchange(socket.has_sent_fin, true)) transmit(socket, {Kind::fin});
}

void Network::close_stream(SimSocket& socket) {
  for (SimSocket* waiting : std::exchange(socket.backlog, {})) {
    waiting->resets_on_close = true;
    close(*waiting);
  }
  if (socket.state == State::connected && (socket.resets_on_close || socket.unread() != 0)) {
    drop_unsent(socket);
    transmit(socket, {Kind::reset});
    socket.state = State::broken;
  } else if (socket.state == State::connecting) {
    break_off(socket, 0);
  }
  finish_sending(socket);
  socket.inbox = std::string();
  socket.taken = 0;
}

void Network::transmit(SimSocket& from, Segment segment) {
  segment.due = now() + delay(from.host, from.remote_host);
  // If every packet is lost, the segment stalls as at a partition.
  for (Duration pause = first_retransmission;
       loss_ < 1 && pause < time_to_give_up_dialling && is_lost(from.host, from.remote_host); pause *= 2)
    segment.due += pause;
  if (from.outgoing.empty()) plan_delivery(from, segment.due);
  from.outgoing.push_back(std::move(segment));
}

void Network::plan_delivery(SimSocket& from, TimePoint moment) {
  plan(moment, {[this, &from] { deliver_due(from); }, /*is_packet=*/true});
}

void Network::deliver_due(SimSocket& from) {
  while (!from.outgoing.empty()) {
    if (from.outgoing.front().due > now()) return plan_delivery(from, from.outgoing.front().due);
    if (!can_pass(from.host, from.remote_host)) return stall(from);
    from.stalled_since = never;
    Segment segment = std::move(from.outgoing.front());
    from.outgoing.pop_front();
    arrive(from, segment);
  }
}

void Network::stall(SimSocket& from) {
  stalled_.push_back(&from);
  if (from.stalled_since != never) return;
  const TimePoint since = from.stalled_since = now();
  const Kind kind = from.outgoing.front().kind;
  const auto give_up = [this, &from, since, kind] {
    if (from.stalled_since != since) return;
    note(from, "socket {0} gives up on {2}");
    break_off(from, ETIMEDOUT);
    kind == Kind::syn_ack ? break_off(*from.peer, ETIMEDOUT) : vanish(from);
  };
  plan(since + (kind == Kind::syn || kind == Kind::syn_ack ? time_to_give_up_dialling : time_to_give_up_sending),
       {give_up, /*is_packet=*/false});
}

// Each waits for its next try.
void Network::resume_stalled() {
  for (SimSocket* socket : std::exchange(stalled_, {}))
    plan_delivery(*socket, now() + dice_.between(0s, first_retransmission));
}

/// The other end of a new connection; or one that is closed, to answer for a connection that its host does not know.
SimSocket& Network::make_peer(SimSocket& from) {
  SimSocket& peer = make_socket(from.remote_host);
  peer.local = from.remote;
  peer.remote = from.local;
  peer.remote_host = from.host;
  peer.window = from.window;
  peer.peer = &from;
  from.peer = &peer;
  return peer;
}

void Network::arrive(SimSocket& from, Segment& segment) {
  SimSocket& to = from.peer == nullptr || from.peer->has_crashed ? make_peer(from) : *from.peer;
  if (segment.kind == Kind::syn) {
    SimSocket* listener = bound_to(to.host, /*is_udp=*/false, to.local);
    if (listener == nullptr || listener->state != State::listening) return transmit(to, {Kind::reset});
    to.state = State::connected;
    to.is_closed = false;
    listener->backlog.push_back(&to);
    signal(*listener);
    note(to, "socket {0} has a connection from {2}");
    return transmit(to, {Kind::syn_ack});
  }
  const bool is_known = to.state == State::connecting || to.state == State::connected;
  if (segment.kind == Kind::reset) {
    if (!is_known) return;
    note(to, "socket {0} is reset by {2}");
    return break_off(to, to.state == State::connecting ? ECONNREFUSED : to.has_got_fin ? EPIPE : ECONNRESET);
  }
  if (!is_known || (to.is_closed && segment.kind == Kind::data)) {
    to.state = State::broken;
    drop_unsent(to);
    return transmit(to, {Kind::reset});
  }
  if (segment.kind == Kind::syn_ack) to.state = State::connected;
  if (segment.kind == Kind::data) note(to, "socket {0} gets {1} bytes from {2}", segment.bytes.size());
  if (segment.kind == Kind::fin) note(to, "socket {0} gets the end from {2}");
  to.has_got_fin |= segment.kind == Kind::fin;
  to.window_used -= segment.freed;
  to.inbox += segment.bytes;
  from.delivered += segment.bytes.size();
  signal(to);
}

void Network::break_off(SimSocket& socket, int error) {
  socket.state = State::broken;
  socket.error = error;
  socket.outgoing.clear();
  socket.stalled_since = never;
  signal(socket);
}

/// For an end that has gone without a word. Keep-alive tells the other, if nothing else does; or it dials again.
void Network::vanish(SimSocket& socket) {
  if (socket.peer == nullptr) return;
  const State state = socket.peer->state;
  const auto miss = [this, &peer = *socket.peer, state] {
    if (peer.state != state) return;
    if (state == State::connected) break_off(peer, ETIMEDOUT);
    if (state == State::connecting) transmit(peer, {Kind::syn});
  };
  plan(now() + (state == State::connecting ? time_to_dial_again : time_to_miss_idle_peer), {miss, /*is_packet=*/false});
}

void Network::reset_connections(std::size_t one, std::size_t other) {
  for (SimSocket& socket : sockets_) {
    if (socket.peer == nullptr || std::minmax(socket.host, socket.remote_host) != std::minmax(one, other)) continue;
    if (socket.state != State::broken) break_off(socket, socket.has_got_fin ? EPIPE : ECONNRESET);
  }
}

}  // namespace dunlin::detail
