#include "handlers/admin/live_state.hpp"

#include <dunlin/core/stats.hpp>

#include <unistd.h>

#include <boost/json/value_from.hpp>
#include <mutex>

#include "server/exchange/metrics.hpp"

namespace dunlin::http::detail {
namespace {

namespace json = boost::json;

/// A census visits every goroutine. With this pause, watching a million of them takes a twentieth of one CPU.
constexpr int rest_per_census_time = 19;
constexpr Duration longest_census_rest = 30s;

double in_seconds(Duration duration) noexcept {
  return std::chrono::duration<double>(duration).count();
}

json::array processors_of(const SchedulerView& scheduler) {
  json::array processors;
  for (const ProcessorView& each : scheduler.processors) {
    processors.push_back({{"queued", each.queued},
                          {"cpu_seconds", in_seconds(each.cpu_time)},
                          {"runs", each.runs},
                          {"steals", each.steals}});
  }
  return processors;
}

json::object servers_state() {
  const ServerMetrics& servers = ServerMetrics::get();
  const metrics::Distribution durations = servers.durations();
  return {{"connections", servers.connections()},
          {"bounds", json::value_from(durations.bounds)},
          {"counts", json::value_from(durations.counts)},
          {"seconds", durations.sum}};
}

}  // namespace

json::object LiveState::read() {
  json::object activities;
  for (const auto& [activity, count] : recent_census()) activities[activity] = count;
  const Stats totals = stats();
  const SchedulerView scheduler = view_scheduler();
  return {{"pid", getpid()},
          {"seconds", in_seconds(now().time_since_epoch())},
          {"poller", to_string(totals.poller)},
          {"processors", processors_of(scheduler)},
          {"global_queue", scheduler.global_queue},
          {"preempted_queue", scheduler.preempted_queue},
          {"goroutines", totals.goroutines},
          {"activities", std::move(activities)},
          {"threads", totals.threads},
          {"blocking_threads", totals.blocking_threads},
          {"steals", totals.steals},
          {"handoffs", totals.handoffs},
          {"preemptions", totals.preemptions},
          {"blocking_calls", totals.blocking_calls},
          {"panics", totals.panics},
          {"http", servers_state()}};
}

Census LiveState::recent_census() {
  const std::scoped_lock lock(mutex_);
  if (const TimePoint start = now(); start >= next_census_) {
    census_ = take_census();
    next_census_ = now() + std::min((now() - start) * rest_per_census_time, longest_census_rest);
  }
  return census_;
}

}  // namespace dunlin::http::detail
