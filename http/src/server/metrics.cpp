#include "server/metrics.hpp"

#include <fmt/format.h>

namespace dunlin::detail {

ServerMetrics::ServerMetrics(metrics::Registry& registry)
    : connections_(registry.gauge("dunlin_http_connections", "Connections open.")),
      requests_(registry.counter("dunlin_http_requests_total", "Requests answered.",
                                 {.labels = {"method", "route", "status"}})),
      durations_(registry.histogram("dunlin_http_request_duration_seconds",
                                    "From a request's headers to the end of its response.", {.labels = {"route"}})) {}

// Making one may park, which must not happen under a static's guard; and two that are made at once are the same.
const ServerMetrics& ServerMetrics::get() {
  const ServerMetrics made(metrics::registry());
  static const auto* const shared = new ServerMetrics(made);
  return *shared;
}

void ServerMetrics::count_request(std::string_view method, std::string_view route, int status) const {
  const fmt::format_int digits(status);
  requests_.add(1, {method, route, {digits.data(), digits.size()}});
}

void ServerMetrics::time_request(std::string_view route, Duration taken) const {
  durations_.observe(std::chrono::duration<double>(taken).count(), {route});
}

}  // namespace dunlin::detail
