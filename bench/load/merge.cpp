#include "merge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <map>
#include <set>

namespace load_tester {
namespace {

/// Makes one interval of several testers' intervals. Their percentiles cannot be added, so it has the worst.
void absorb(Interval& whole, const Interval& part) noexcept {
  whole.ramp = whole.ramp && part.ramp;
  whole.connections += part.connections;
  whole.responses_per_second += part.responses_per_second;
  whole.errors_per_second += part.errors_per_second;
  for (const auto latency : {&Interval::p50, &Interval::p99, &Interval::max}) {
    whole.*latency = std::max(whole.*latency, part.*latency);
  }
}

/// For each whole second since `start`, the interval of each report that covers it.
std::vector<Interval> merge_timelines(std::span<const Report> reports, double start) {
  constexpr double longest_interval = 60;  // a tester that was stopped for longer leaves a gap
  std::map<double, Interval> seconds;
  for (const Report& report : reports) {
    const double offset = report.started_at - start;
    double covered = std::round(offset);
    for (const Interval& part : report.timeline) {
      const double end = std::round(offset + part.ends_at);
      for (auto back = static_cast<int>(std::clamp(end - covered, 0.0, longest_interval)); back-- > 0;) {
        const auto [whole, is_new] = seconds.try_emplace(end - back, part);
        if (!is_new) absorb(whole->second, part);
        whole->second.ends_at = end - back;
      }
      covered = end;
    }
  }
  std::vector<Interval> timeline;
  timeline.reserve(seconds.size());
  for (const auto& [second, interval] : seconds) timeline.push_back(interval);
  return timeline;
}

std::string distinct(std::span<const Report> reports, std::string Report::* field) {
  std::set<std::string_view> values;
  for (const Report& report : reports) values.insert(report.*field);
  return fmt::format("{}", fmt::join(values, ", "));
}

}  // namespace

Report merge(std::span<const Report> reports) {
  Report all{.method = distinct(reports, &Report::method),
             .url = distinct(reports, &Report::url),
             .open_loop = std::ranges::all_of(reports, &Report::open_loop),
             .started_at = std::ranges::min_element(reports, {}, &Report::started_at)->started_at,
             .interrupted = std::ranges::any_of(reports, &Report::interrupted)};
  double longest_ramp = 0;
  double load_start = std::numeric_limits<double>::max();
  double load_end = 0;
  for (const Report& each : reports) {
    all.connections_wanted += each.connections_wanted;
    all.processes += each.processes;
    all.tally->add(*each.tally);
    const double ramp_end = each.started_at - all.started_at + each.ramp_seconds;
    longest_ramp = std::max(longest_ramp, ramp_end);
    if (each.seconds == 0) continue;
    load_start = std::min(load_start, ramp_end);
    load_end = std::max(load_end, ramp_end + each.seconds);
  }
  all.ramp_seconds = longest_ramp;
  all.seconds = std::max(load_end - load_start, 0.0);
  all.timeline = merge_timelines(reports, all.started_at);
  return all;
}

}  // namespace load_tester
