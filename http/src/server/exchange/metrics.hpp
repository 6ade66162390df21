#pragma once

#include <dunlin/core/metrics.hpp>
#include <dunlin/core/time.hpp>
#include <dunlin/detail/request_parts.hpp>

namespace dunlin::http::detail {

/// Of all the process's servers. The labels are bounded: the parser knows every method, and a route is a pattern.
class ServerMetrics {
 public:
  static const ServerMetrics& get();

  void count_connection(double change) const { connections_.add(change); }
  void count_request(std::string_view method, std::string_view route, int status, Duration taken,
                     Duration waited) const;
  void count_shed(Refusal refusal) const;
  /// For a head that could not be read.
  void count_refusal(int status) const;

  [[nodiscard]] double connections() const { return connections_.value(); }
  [[nodiscard]] metrics::Distribution durations() const { return durations_.total(); }

 private:
  explicit ServerMetrics(metrics::Registry& registry);

  metrics::Gauge connections_;
  metrics::Counter requests_;
  metrics::Histogram durations_;
  metrics::Histogram waits_;
  metrics::Counter overloads_;
  metrics::Counter departures_;
};

}  // namespace dunlin::http::detail
