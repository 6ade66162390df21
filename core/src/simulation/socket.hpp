// A socket as the simulated kernel has it.
#pragma once

#include <dunlin/core/time.hpp>

#include <sys/epoll.h>

#include <cstdint>
#include <list>
#include <string>

namespace dunlin::detail {

/// In the host's byte order. There is only IPv4.
struct Endpoint {
  friend bool operator==(const Endpoint&, const Endpoint&) = default;

  std::uint32_t ip = 0;
  std::uint16_t port = 0;
};

struct Segment {
  enum class Kind : std::uint8_t { syn, syn_ack, data, window, fin, reset };

  Kind kind;
  std::string bytes = {};
  std::size_t freed = 0;  // of the window
  TimePoint due = {};
};

struct Datagram {
  Endpoint from;
  std::string bytes;
};

/// It lasts as long as its seed, since its peer and its packets point to it.
struct SimSocket {
  enum class State : std::uint8_t { fresh, listening, connecting, connected, broken };

  /// As epoll and poll report it.
  [[nodiscard]] std::uint32_t readiness() const noexcept {
    if (state == State::broken) return EPOLLIN | EPOLLOUT | EPOLLERR | EPOLLHUP | EPOLLRDHUP;
    if (is_udp) return EPOLLOUT | (datagrams.empty() ? 0U : EPOLLIN) | (error != 0 ? EPOLLERR : 0U);
    if (state != State::connected) return backlog.empty() ? 0U : EPOLLIN;
    return (unread() != 0 ? EPOLLIN : 0U) | (window_used < window ? EPOLLOUT : 0U) |
           (has_got_fin ? EPOLLIN | EPOLLRDHUP : 0U) | (has_got_fin && has_sent_fin ? EPOLLHUP : 0U);
  }
  [[nodiscard]] std::size_t unread() const noexcept { return inbox.size() - taken; }

  std::size_t number;
  std::size_t host;
  unsigned life;  // of that host
  bool is_udp = false;
  State state = State::fresh;
  bool is_closed = true;  // it has no descriptor, and is in no backlog
  bool has_crashed = false;
  int error = 0;  // for the next call
  Endpoint local = {};
  Endpoint remote = {};
  std::size_t remote_host = 0;

  epoll_event interest = {};  // no events unless it is watched
  bool is_signalled = false;

  std::list<Datagram> datagrams = {};

  std::list<SimSocket*> backlog = {};
  SimSocket* peer = nullptr;
  std::list<Segment> outgoing = {};  // in order of arrival
  TimePoint stalled_since = never;   // when the first of those found its way blocked
  std::string inbox = {};
  std::size_t taken = 0;        // of the inbox
  std::size_t window = 0;       // the same at both ends
  std::size_t window_used = 0;  // sent, and not known to have been read
  std::size_t unannounced = 0;  // read, and not yet told to the peer
  std::uint64_t sent = 0;
  std::uint64_t delivered = 0;
  bool has_sent_fin = false;
  bool has_got_fin = false;
  bool resets_on_close = false;
};

}  // namespace dunlin::detail
