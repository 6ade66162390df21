#include "handlers/admin/live_state.hpp"

#include <dunlin/core/stats.hpp>

#include <unistd.h>

#include <boost/json/value_from.hpp>
#include <mutex>

#include "core/internal/metric_snapshot.hpp"
#include "handlers/admin/profile_formats.hpp"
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

/// By route, totals since the start.
json::object routes_state() {
  std::map<std::string, std::map<std::string, double>> routes;
  for (const MetricSnapshot& metric : MetricSnapshot::of(metrics::registry(), "dunlin_http_")) {
    for (const auto& [labels, values] : metric.points) {
      if (metric.name == "dunlin_http_requests_total") {
        routes[labels[1]]["requests"] += values[0];
        routes[labels[1]]["errors"] += labels[2].starts_with('5') ? values[0] : 0;
      }
      if (metric.name == "dunlin_http_request_duration_seconds") routes[labels[0]]["seconds"] = values.back();
      if (metric.name == "dunlin_http_request_wait_seconds") routes[labels[0]]["wait_seconds"] = values.back();
    }
  }
  return json::value_from(routes).as_object();
}

json::object incident_as_json(const Incident& incident) {
  constexpr std::array kinds = {"in flight", "slow", "panic", "stall"};
  const auto began = std::chrono::system_clock::now() - (now() - incident.start);
  return {{"kind", kinds.at(std::to_underlying(incident.kind))},
          {"key", fmt::format("{} {} {}", std::to_underlying(incident.kind), incident.goroutine,
                              incident.start.time_since_epoch().count())},
          {"goroutine", incident.goroutine},
          {"began", began.time_since_epoch() / 1ms},
          {"seconds", in_seconds(incident.length)},
          {"route", incident.route},
          {"method", incident.method},
          {"path", incident.path},
          {"request_id", incident.request_id},
          {"what", incident.what},
          {"frames", frames_as_json(incident.stack)}};
}

}  // namespace

json::object LiveState::read() {
  const std::scoped_lock lock(mutex_);
  survey_if_due();
  json::object activities;
  for (const auto& [activity, count] : census_) activities[activity] = count;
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
          {"http", servers_state()},
          {"routes", routes_state()},
          {"incidents", incidents()}};
}

void LiveState::survey_if_due() {
  constexpr std::size_t most_seen = 10 * most_requests_shown;
  const TimePoint start = now();
  if (start < next_census_) return;
  census_ = take_census();
  in_flight_ = slow_requests_in_flight();
  next_census_ = now() + std::min((now() - start) * rest_per_census_time, longest_census_rest);
  seen_.insert(seen_.begin(), in_flight_.begin(), in_flight_.end());
  seen_.resize(std::min(seen_.size(), most_seen));
}

json::array LiveState::incidents() {
  std::vector<Incident> all = recent_incidents();
  for (Incident& each : all) {
    const auto is_same = [&](const Incident& seen) {
      return seen.goroutine == each.goroutine && seen.start == each.start && !seen.stack.empty();
    };
    const auto found = std::ranges::find_if(seen_, is_same);
    if (!each.stack.empty() || found == seen_.end()) continue;
    each.stack = found->stack;
    seen_.push_front(each);
    seen_.pop_back();
  }
  all.insert(all.end(), in_flight_.begin(), in_flight_.end());
  json::array described;
  if (!all.empty())
    run_on_own_thread([&] { std::ranges::transform(all, std::back_inserter(described), incident_as_json); });
  return described;
}

}  // namespace dunlin::http::detail
