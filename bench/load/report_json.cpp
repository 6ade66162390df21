#include <dunlin/detail/utf8.hpp>

#include <boost/json.hpp>

#include "report.hpp"

namespace load {
namespace {

namespace json = boost::json;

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

std::string to_json(const Plan& plan, const Report& report) {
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
    if (fault.count() != 0) examples[fault_names[kind]] = detail::scrub_utf8(std::string(fault.example()));
  }

  const json::object whole{{"method", plan.method},
                           {"url", plan.url.text()},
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
                           {"processes", plan.processes},
                           {"interrupted", report.interrupted},
                           {"errors_by_kind", std::move(kinds)},
                           {"error_examples", std::move(examples)},
                           {"histogram_ms", std::move(histogram)},
                           {"timeline", timeline_of(report)}};
  return json::serialize(whole) + "\n";
}

}  // namespace load
