// What a supervisor and one of its workers say to each other, over a socket pair.
#pragma once

#include <dunlin/detail/buffer.hpp>
#include <dunlin/detail/unique_fd.hpp>

#include <sys/socket.h>

#include <cstdint>
#include <cstring>
#include <deque>
#include <optional>
#include <string>
#include <type_traits>

namespace dunlin::detail {

struct LinkMessage {
  enum class Kind : std::uint8_t {
    // From a worker. It waits for the `answer` to one of the first two before it asks again.
    reserve_port,   // a PortRequest and a listener's name; the answer is a PortGrant
    sum_metrics,    // the answer is their text
    metrics,        // its own, as text
    error,          // for the log, where one copy will do
    returned,       // its function did, though no signal told it to
    listening,      // a listener's name, with its descriptor
    not_listening,  // its name
    retiring,       // a signal has made it close a listener
    ready,
    restart,  // it has had SIGUSR2, which the program does not handle
    // From the supervisor.
    answer,
    report_metrics,
    handed_over,
    // On a worker's line to the switchboard.
    broadcast,
    echo,  // a broadcast, back to the worker that sent it
    gap,
  };

  Kind kind;
  std::string body;
  UniqueFd fd = UniqueFd();
};

struct PortRequest {
  sockaddr_storage address;
  socklen_t size;
  std::uint16_t ordinal;  // among the worker's listeners that asked for this address
  bool reuse_port;        // other programs may share it
  bool is_udp;
};

struct PortGrant {
  sockaddr_storage address;
  int error;
};

/// Both ends are the same program, so a struct travels as it is.
template <class T>
  requires std::is_trivially_copyable_v<T>
std::string to_link_body(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T from_link_body(std::string_view body) noexcept {
  T value{};
  body.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// One end. Its calls block if the descriptor does. One thread may send while another receives.
class Link {
 public:
  explicit Link(UniqueFd fd = UniqueFd()) noexcept : fd_(std::move(fd)) {}

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  /// What does not fit the socket is kept for `flush`. What is sent to a peer that has gone is dropped.
  /// Only an end that blocks may pass a descriptor.
  void send(LinkMessage::Kind kind, std::string_view body = {}, int passed = -1);
  void flush(int passed = -1) noexcept;
  [[nodiscard]] std::size_t unsent() const noexcept { return output_.size(); }
  [[nodiscard]] bool has_unsent() const noexcept { return !output_.empty(); }

  /// Nothing if no whole message has come, or the peer has gone.
  std::optional<LinkMessage> receive();
  [[nodiscard]] bool ended() const noexcept { return ended_; }

 private:
  ssize_t receive_some();

  UniqueFd fd_;
  std::deque<UniqueFd> received_;  // for messages that are not yet whole
  Buffer input_;
  Buffer output_;
  bool ended_ = false;
};

}  // namespace dunlin::detail
