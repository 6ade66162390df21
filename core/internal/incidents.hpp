// What the live page tells of single requests: those in flight, the slowest, and those that panicked or stalled.
#pragma once

#include <dunlin/core/time.hpp>
#include <dunlin/detail/backtrace.hpp>

#include <vector>

namespace dunlin::detail {

/// A request counts as slow beyond this.
inline constexpr Duration slow_request = 50ms;

inline constexpr std::size_t most_requests_shown = 20;

/// Its texts are a client's, cut short and not escaped. They are empty for work that is not a request.
struct Incident {
  enum class Kind : std::uint8_t { in_flight, slow, panic, stall };

  Kind kind = Kind::in_flight;
  std::uint64_t goroutine = 0;
  TimePoint start = {};  // of the request, or else of the incident
  Duration length = {};
  std::string route = {};
  std::string method = {};
  std::string path = {};
  std::string request_id = {};
  std::string what = {};
  Backtrace stack = {};
};

/// Until this has been called, none is kept, and no wait is timed.
void keep_incidents() noexcept;

/// The slowest requests of the last five minutes, and the latest panics and stalls.
[[nodiscard]] std::vector<Incident> recent_incidents();

}  // namespace dunlin::detail
