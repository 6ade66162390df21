// What a worker has seen. It lives in shared memory, so it can be read at any time, and outlasts a crash.
#pragma once

#include <string_view>

#include "histogram.hpp"

namespace load_tester {

enum class Fault : std::uint8_t { connect, tls, timeout, reset, closed, protocol, status, body, unsent, worker };

inline constexpr std::array<std::string_view, 10> fault_names = {"connect",  "tls",    "timeout", "reset",  "closed",
                                                                 "protocol", "status", "body",    "unsent", "worker"};

/// The count of one kind of error, and the first one's message.
class FaultCount {
 public:
  void add(std::string_view message, std::uint64_t count = 1) noexcept {
    if (!message.empty() && !claimed_.exchange(true)) length_ = message.copy(example_.data(), example_.size());
    count_ += count;
  }
  void add(const FaultCount& other) noexcept {
    const std::uint64_t count = other.count();
    add(other.example(), count);
  }

  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }
  [[nodiscard]] std::string_view example() const noexcept { return {example_.data(), length_}; }

 private:
  Count count_;
  std::atomic<bool> claimed_{false};
  std::atomic<std::size_t> length_{0};  // set once example_ has been written
  std::array<char, 240> example_{};
};

struct Tally {
  void add(const Tally& other) noexcept {
    for (const auto field : {&Tally::connections, &Tally::ramp_requests, &Tally::requests, &Tally::stragglers,
                             &Tally::body_bytes, &Tally::reconnects, &Tally::closed_while_idle, &Tally::pushes}) {
      this->*field += other.*field;
    }
    for (std::size_t kind = 0; kind < faults.size(); ++kind) faults[kind].add(other.faults[kind]);
    http2_streams.raise_to(other.http2_streams);
    latency.add(other.latency);
  }

  [[nodiscard]] FaultCount& operator[](Fault kind) noexcept { return faults[static_cast<std::size_t>(kind)]; }

  [[nodiscard]] std::uint64_t errors() const noexcept {
    std::uint64_t total = 0;
    for (const FaultCount& fault : faults) total += fault.count();
    return total;
  }

  Count connections;    // that are open
  Count ramp_requests;  // that had a response, right or wrong
  Count requests;       // the same, after the ramp
  Count body_bytes;     // of those
  Count stragglers;     // those of them that came after the duration
  Count reconnects;
  Count closed_while_idle;
  Count pushes;         // WebSocket messages that answered nothing
  Count http2_streams;  // the most at a time on a connection, as the flags and the server allow
  std::array<FaultCount, fault_names.size()> faults;
  Histogram latency;
};

}  // namespace load_tester
