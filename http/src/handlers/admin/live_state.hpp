#pragma once

#include <dunlin/core/mutex.hpp>
#include <dunlin/detail/http_namespace.hpp>

#include <boost/json/object.hpp>

#include "core/internal/inspect.hpp"

namespace dunlin::http::detail {

/// The figures that the live page asks for. They are levels and totals, and the page works out the rates.
class LiveState {
 public:
  /// It parks. Many goroutines may call it at once.
  [[nodiscard]] boost::json::object read();

 private:
  Census recent_census();

  Mutex mutex_;
  Census census_;                             // mutex_
  TimePoint next_census_ = TimePoint::min();  // mutex_
};

}  // namespace dunlin::http::detail
