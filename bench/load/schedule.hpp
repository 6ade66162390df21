// Which of the run's requests one worker sends. Request n is due n / rate seconds into the load, whoever sends it.
#pragma once

#include <algorithm>
#include <cmath>

#include "flags.hpp"

namespace load_tester {

/// Workers take turns. When they far outnumber the CPUs, turns of one request would have each wake with cold caches,
/// on CPUs that the server may share; so a turn is longer, if one worker can keep the pace alone.
class Schedule {
 public:
  Schedule(const Flags& flags, std::size_t workers, std::size_t worker) noexcept
      : total_(static_cast<std::size_t>(std::ceil(flags.rate * static_cast<double>(flags.duration.count()) / 1e9))),
        turn_(flags.rate > pace_of_one_worker ? 1 : std::clamp(flags.connections / workers / 64, 1UZ, longest_turn)),
        round_(turn_ * workers),
        first_(turn_ * worker) {}

  [[nodiscard]] std::size_t size() const noexcept {
    const std::size_t rest = total_ % round_;
    return total_ / round_ * turn_ + std::min(rest - std::min(rest, first_), turn_);
  }

  /// The number of this worker's request `i`.
  [[nodiscard]] std::size_t operator[](std::size_t i) const noexcept { return i / turn_ * round_ + first_ + i % turn_; }

 private:
  static constexpr double pace_of_one_worker = 20'000;
  static constexpr std::size_t longest_turn = 256;

  std::size_t total_;
  std::size_t turn_;  // a small part of a worker's connections, so that it does not run out of idle ones
  std::size_t round_;
  std::size_t first_;
};

}  // namespace load_tester
