#include <dunlin/core/utf8.hpp>
#include <dunlin/http/json.hpp>

#include <boost/json.hpp>
#include <map>

#include "report.hpp"

namespace load_tester {
namespace {

namespace json = boost::json;

/// The members that a Report can be made from again. The others follow from these.
struct StoredInterval {
  double seconds;
  std::string phase;
  std::uint64_t connections;
  double responses_per_second, errors_per_second, p50_ms, p99_ms, max_ms;
};
BOOST_DESCRIBE_STRUCT(StoredInterval, (),
                      (seconds, phase, connections, responses_per_second, errors_per_second, p50_ms, p99_ms, max_ms))

struct StoredReport {
  std::string method, url;
  std::uint64_t connections, connections_wanted, processes, requests, ramp_requests, stragglers, body_bytes, reconnects,
      closed_while_idle, pushes;
  double started_at, ramp_seconds, seconds;
  std::optional<std::uint64_t> http2_streams;  // a report of 1.0 lacks it
  bool open_loop, interrupted;
  std::map<std::string, std::uint64_t> errors_by_kind;
  std::map<std::string, std::string> error_examples;
  std::vector<std::pair<double, std::uint64_t>> histogram_ms;
  std::vector<StoredInterval> timeline;
};
BOOST_DESCRIBE_STRUCT(StoredReport, (),
                      (method, url, connections, connections_wanted, processes, requests, ramp_requests, stragglers,
                       body_bytes, reconnects, closed_while_idle, pushes, started_at, ramp_seconds, seconds, open_loop,
                       interrupted, errors_by_kind, error_examples, histogram_ms, timeline, http2_streams))

Duration from_milliseconds(double count) noexcept {
  constexpr double longest = 1e12;
  return std::chrono::round<Duration>(std::chrono::duration<double, std::milli>(std::clamp(count, 0.0, longest)));
}

Result<> restore_tally(StoredReport& stored, Tally& tally) {
  tally.connections += stored.connections;
  tally.requests += stored.requests;
  tally.ramp_requests += stored.ramp_requests;
  tally.stragglers += stored.stragglers;
  tally.body_bytes += stored.body_bytes;
  tally.reconnects += stored.reconnects;
  tally.closed_while_idle += stored.closed_while_idle;
  tally.pushes += stored.pushes;
  tally.http2_streams += stored.http2_streams.value_or(0);
  for (const auto& [top, count] : stored.histogram_ms) tally.latency.record(from_milliseconds(top), count);
  for (const auto& [name, count] : stored.errors_by_kind) {
    const auto* const kind = std::ranges::find(fault_names, name);
    if (kind == fault_names.end())
      return fail(std::errc::bad_message, fmt::format("{:?} is not a known kind of error", name));
    tally[static_cast<Fault>(kind - fault_names.begin())].add(stored.error_examples[name], count);
  }
  return {};
}

json::array timeline_of(const Report& report) {
  json::array timeline;
  for (const Interval& each : report.timeline) {
    timeline.push_back(json::object{{"seconds", each.ends_at},
                                    {"phase", each.ramp ? "ramp" : "load"},
                                    {"connections", each.connections},
                                    {"responses_per_second", each.responses_per_second},
                                    {"errors_per_second", each.errors_per_second},
                                    {"p50_ms", in_milliseconds(each.p50)},
                                    {"p99_ms", in_milliseconds(each.p99)},
                                    {"max_ms", in_milliseconds(each.max)}});
  }
  return timeline;
}

}  // namespace

std::string to_json(const Report& report) {
  const Tally& tally = *report.tally;
  json::object latency;
  for (const auto& [name, fraction] : percentiles) latency[name] = in_milliseconds(tally.latency.quantile(fraction));
  json::array histogram;
  tally.latency.for_each(
      [&](Duration top, std::uint64_t count) { histogram.push_back(json::array{in_milliseconds(top), count}); });

  json::object kinds;
  json::object examples;
  for (std::size_t kind = 0; kind < fault_names.size(); ++kind) {
    const FaultCount& fault = tally.faults[kind];
    kinds[fault_names[kind]] = fault.count();
    if (fault.count() != 0) examples[fault_names[kind]] = scrub_utf8(std::string(fault.example()));
  }

  const json::object whole{{"method", report.method},
                           {"url", report.url},
                           {"connections", std::uint64_t{tally.connections}},
                           {"requests", std::uint64_t{tally.requests}},
                           {"errors", tally.errors()},
                           {"latency_ms", std::move(latency)},
                           {"requests_per_second", report.requests_per_second()},
                           {"seconds", report.seconds},
                           {"body_bytes", std::uint64_t{tally.body_bytes}},
                           {"ramp_requests", std::uint64_t{tally.ramp_requests}},
                           {"ramp_seconds", report.ramp_seconds},
                           {"reconnects", std::uint64_t{tally.reconnects}},
                           {"closed_while_idle", std::uint64_t{tally.closed_while_idle}},
                           {"pushes", std::uint64_t{tally.pushes}},
                           {"processes", report.processes},
                           {"http2_streams", std::uint64_t{tally.http2_streams}},
                           {"connections_wanted", report.connections_wanted},
                           {"stragglers", std::uint64_t{tally.stragglers}},
                           {"open_loop", report.open_loop},
                           {"started_at", report.started_at},
                           {"interrupted", report.interrupted},
                           {"errors_by_kind", std::move(kinds)},
                           {"error_examples", std::move(examples)},
                           {"histogram_ms", std::move(histogram)},
                           {"timeline", timeline_of(report)}};
  return json::serialize(whole) + "\n";
}

Result<Report> from_json(std::string_view text) {
  StoredReport stored = DUNLIN_TRY(http::parse_json<StoredReport>(text));
  Report report{.method = stored.method,
                .url = stored.url,
                .connections_wanted = stored.connections_wanted,
                .processes = stored.processes,
                .open_loop = stored.open_loop,
                .started_at = stored.started_at,
                .ramp_seconds = stored.ramp_seconds,
                .seconds = stored.seconds,
                .interrupted = stored.interrupted};
  DUNLIN_TRY(restore_tally(stored, *report.tally));
  for (const StoredInterval& each : stored.timeline) {
    report.timeline.push_back({.ends_at = each.seconds,
                               .ramp = each.phase == "ramp",
                               .connections = each.connections,
                               .responses_per_second = each.responses_per_second,
                               .errors_per_second = each.errors_per_second,
                               .p50 = from_milliseconds(each.p50_ms),
                               .p99 = from_milliseconds(each.p99_ms),
                               .max = from_milliseconds(each.max_ms)});
  }
  return report;
}

}  // namespace load_tester
