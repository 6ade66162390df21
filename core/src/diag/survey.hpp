// Looking at every goroutine without stopping the world. A parked one is held for the moment that it takes to walk its
// stack. One that computes is interrupted, and walks its own; that of one which blocks its thread is read from outside.
#pragma once

#include "sched/incidents.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {

struct Sighting {
  std::string_view activity;
  Backtrace stack = {};
  OriginId route = 0;
  bool is_waiting = false;                 // parked, or blocking its thread
  TimePoint request_start = never;         // if it is known to be in a request
  std::shared_ptr<Incident> request = {};  // only for `Interest::slow_requests`
};

enum class Interest : std::uint8_t {
  all,
  waiting,        // no thread that computes is interrupted
  slow_requests,  // whose handlers have not returned; only the oldest have stacks
};

/// For a plain thread, which it may keep for seconds. `visit` runs under one of the Registry's locks.
void survey(Scheduler& scheduler, Interest interest, FunctionRef<void(const Goroutine&, const Sighting&)> visit);

}  // namespace dunlin::detail
