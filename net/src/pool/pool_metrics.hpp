#pragma once

#include <dunlin/core/metrics.hpp>
#include <dunlin/detail/net_namespace.hpp>

namespace dunlin::net::detail {

/// The series of the pools that have one name.
struct PoolMetrics {
  explicit PoolMetrics(std::string_view name, metrics::Registry& all = metrics::registry())
      : busy(all.gauge("dunlin_pool_busy_connections", "Lent by a pool.", {.labels = {"pool"}}).with({name})),
        idle(all.gauge("dunlin_pool_idle_connections", "Kept by a pool.", {.labels = {"pool"}}).with({name})),
        opened(all.counter("dunlin_pool_opened_total", "Connections opened by a pool.", {.labels = {"pool"}})
                   .with({name})),
        waits(all.histogram("dunlin_pool_wait_seconds", "For a place in a full pool.", {.labels = {"pool"}})
                  .with({name})) {}

  const metrics::Gauge busy;
  const metrics::Gauge idle;
  const metrics::Counter opened;
  const metrics::Histogram waits;
};

}  // namespace dunlin::net::detail
