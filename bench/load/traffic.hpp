// One worker's share of the connections, and the ways of loading them.
#pragma once

#include <deque>

#include "line.hpp"

namespace load_tester {

class Traffic {
 public:
  Traffic(Job job, std::size_t worker);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic();

  /// Opens the connections at the ramp's pace, and makes one request on each.
  void ramp();

  /// Returns when every request has been answered or has failed. All workers are given the same `start`.
  void load(TimePoint start);

  /// Leaves in the count only the connections that the server still has.
  void take_census();

 private:
  void load_at_rate(TimePoint start);
  void load_flat_out();
  void keep_asking(Line& line);
  std::optional<TimePoint> measure(Line& line, TimePoint due);

  const Job job_;
  const std::size_t worker_;
  std::deque<Line> lines_;
  TimePoint end_;  // of the load
};

}  // namespace load_tester
