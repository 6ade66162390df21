// A recording of which goroutine each thread ran, and when.
#pragma once

#include <atomic>
#include <span>

#include "sched/goroutine.hpp"

namespace dunlin::detail {

struct TimelineEvent {
  enum class Kind : std::uint8_t { unwritten, begin, route, stop };

  TimePoint time;
  std::uint64_t goroutine;
  std::int32_t thread;
  std::int16_t processor;  // or -1
  OriginId route;
  Activity why;            // the goroutine that ran before stopped
  std::atomic<Kind> kind;  // written last
};

extern std::atomic<bool> records_timeline;

/// For the M's own thread, even in a signal handler. `left` is the goroutine that it has been running, if that lives
/// on.
void add_to_timeline(TimelineEvent::Kind kind, const Machine& machine, const Goroutine* left) noexcept;

/// One recording at a time. It stops by itself when it is full.
void start_timeline();
/// The events stay until the next start. A few may be unwritten.
[[nodiscard]] std::span<const TimelineEvent> stop_timeline() noexcept;

}  // namespace dunlin::detail
