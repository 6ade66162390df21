#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <boost/json/object.hpp>
#include <deque>

#include "core/internal/inspect.hpp"

namespace dunlin::http::detail {

/// The figures that the live page asks for. They are levels and totals, and the page works out the rates.
class LiveState {
 public:
  /// It parks. Many goroutines may call it at once.
  [[nodiscard]] boost::json::object read();

 private:
  void survey_if_due();
  boost::json::array incidents();

  Mutex mutex_;
  Census census_;                    // mutex_
  std::vector<Incident> in_flight_;  // mutex_
  /// A request that only computes leaves no stack of its own, so those that were seen in flight are kept for a time.
  std::deque<Incident> seen_;                 // mutex_
  TimePoint next_census_ = TimePoint::min();  // mutex_
};

}  // namespace dunlin::http::detail
