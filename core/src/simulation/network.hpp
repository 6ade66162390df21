// The hosts of one seed, the paths between them, and their sockets. tcp.cpp and udp.cpp have the two protocols.
//
// The calls that stand for system calls return a count, or minus an errno.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "simulation/dice.hpp"
#include "simulation/journal.hpp"
#include "simulation/socket.hpp"

namespace dunlin::detail {

class Network {
 public:
  struct Latency {
    Duration least;
    Duration most;
  };

  /// A host between one start and the next.
  struct Life {
    std::size_t host = 0;
    unsigned number = 0;
  };

  Network(std::uint64_t seed, Journal& journal) noexcept : dice_(seed), journal_(journal) {}

  // Hosts and faults.

  std::size_t add_host(std::string_view name);
  [[nodiscard]] std::optional<std::size_t> find_host(std::string_view name) const;
  [[nodiscard]] std::string_view name_of(std::size_t host) const noexcept { return hosts_[host].name; }
  [[nodiscard]] static std::uint32_t address_of(std::size_t host) noexcept;
  [[nodiscard]] bool is_over(Life life) const noexcept { return hosts_[life.host].life != life.number; }
  void crash(std::size_t host);
  Life boot(std::size_t host);
  void set_blocked(std::size_t from, std::size_t to, bool is_blocked);
  void unblock_all();
  void set_loss(double share);
  void set_latency(std::size_t from, std::size_t to, Latency between) { paths_[{from, to}].latency = between; }
  void reset_connections(std::size_t one, std::size_t other);

  Latency latency = {50us, 1ms};
  Life caller;  // of the system calls

  // For the scheduler.

  [[nodiscard]] TimePoint next_event() const noexcept { return agenda_.empty() ? never : agenda_.begin()->first; }
  void run_until(TimePoint moment);
  [[nodiscard]] bool has_packets_under_way() const noexcept { return under_way_ != 0; }
  [[nodiscard]] bool has_news() const noexcept { return !signalled_.empty(); }
  /// For the report of a leak.
  [[nodiscard]] const SimSocket* any_open_socket() const noexcept;
  [[nodiscard]] std::size_t sockets_made() const noexcept { return sockets_.size(); }

  // System calls.

  /// Null if it is closed.
  [[nodiscard]] SimSocket* find_socket(std::size_t number) noexcept;
  long open(bool is_udp);
  long bind(SimSocket& socket, Endpoint wanted);
  long connect(SimSocket& socket, Endpoint remote);
  void close(SimSocket& socket);
  void watch(SimSocket& socket, epoll_event interest);
  /// Takes one piece of news, and makes its host the caller. False if nobody wants it.
  bool harvest(epoll_event& event);

  long listen(SimSocket& socket);
  static long accept(SimSocket& listener);
  long receive(SimSocket& socket, std::span<char> room);
  long send(SimSocket& socket, std::string_view bytes);
  void finish_sending(SimSocket& socket);

  long send_datagram(SimSocket& socket, std::optional<Endpoint> to, std::string bytes);

 private:
  struct Host {
    std::string name;
    unsigned life = 0;  // it changes at a crash
    bool is_up = true;
    std::uint16_t last_port = 0;                                      // of those that it has chosen
    std::map<std::pair<bool, std::uint16_t>, SimSocket*> ports = {};  // by whether they are UDP's, and their number
  };

  struct Path {
    bool is_blocked = false;
    std::optional<Latency> latency;
  };

  struct Task {
    std::move_only_function<void()> run;
    bool is_packet;
  };

  SimSocket& make_socket(std::size_t host);
  void signal(SimSocket& socket);
  void note(const SimSocket& socket, const char* text, std::uint64_t amount = 0);
  void plan(TimePoint moment, Task task);
  [[nodiscard]] std::optional<std::size_t> host_at(std::uint32_t ip, std::size_t from) const noexcept;
  [[nodiscard]] SimSocket* bound_to(std::size_t host, bool is_udp, Endpoint endpoint) const;
  [[nodiscard]] bool can_pass(std::size_t from, std::size_t to) const;
  Duration delay(std::size_t from, std::size_t to);
  bool is_lost(std::size_t from, std::size_t to) noexcept { return from != to && loss_ > 0 && dice_.chance(loss_); }
  [[nodiscard]] static Endpoint source_for(const SimSocket& socket, Endpoint remote) noexcept;

  void transmit(SimSocket& from, Segment segment);
  void plan_delivery(SimSocket& from, TimePoint moment);
  void deliver_due(SimSocket& from);
  void stall(SimSocket& from);
  void resume_stalled();
  void arrive(SimSocket& from, Segment& segment);
  SimSocket& make_peer(SimSocket& from);
  void break_off(SimSocket& socket, int error);
  void vanish(SimSocket& socket);
  void close_stream(SimSocket& socket);

  Dice dice_;
  double loss_ = 0;
  Journal& journal_;
  std::deque<Host> hosts_;
  std::map<std::pair<std::size_t, std::size_t>, Path> paths_;
  std::deque<SimSocket> sockets_;
  std::multimap<TimePoint, Task> agenda_;
  std::size_t under_way_ = 0;
  std::vector<SimSocket*> signalled_;
  std::vector<SimSocket*> stalled_;
};

}  // namespace dunlin::detail
