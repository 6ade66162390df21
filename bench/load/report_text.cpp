#include <fmt/format.h>

#include "report.hpp"

namespace load_tester {
namespace {

std::string number(std::uint64_t value) {
  return fmt::format("{}", fmt::group_digits(value));
}

std::string per_second(double value) {
  return (value < 100 ? fmt::format("{:.1f}", value) : number(static_cast<std::uint64_t>(std::round(value)))) + "/s";
}

std::string latency(Duration duration) {
  return fmt::format("{:.2f} ms", in_milliseconds(duration));
}

std::string describe_connections(const Report& report) {
  const Tally& tally = *report.tally;
  std::string text =
      fmt::format("{} of {} held at the end", number(tally.connections), number(report.connections_wanted));
  if (report.processes > 1) text += fmt::format(", by {} processes", report.processes);
  if (tally.http2_streams != 0) text += fmt::format("; HTTP/2, {} at a time on each", number(tally.http2_streams));
  if (tally.closed_while_idle != 0) text += fmt::format("; {} closed while idle", number(tally.closed_while_idle));
  if (tally.reconnects != 0) text += fmt::format("; {} opened again", number(tally.reconnects));
  return text;
}

std::string describe_latency(const Report& report) {
  std::string text;
  for (const auto& [name, fraction] : percentiles) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, latency(report.tally->latency.quantile(fraction)));
  }
  return text + (report.open_loop ? " (from when each was due)" : " (from when each was sent)");
}

}  // namespace

std::string title(const Report& report) {
  return fmt::format("{} {}", report.method, report.url);
}

std::vector<std::pair<std::string, std::string>> summarize(const Report& report) {
  const Tally& tally = *report.tally;
  std::vector<std::pair<std::string, std::string>> lines;
  if (report.interrupted) lines.emplace_back("Interrupted", "this is a partial report");
  lines.emplace_back("Connections", describe_connections(report));
  lines.emplace_back("Ramp", fmt::format("{} responses in {:.2f} s", number(tally.ramp_requests), report.ramp_seconds));
  if (report.seconds > 0) {
    lines.emplace_back("Load",
                       fmt::format("{} responses; over {:.2f} s, {}; {} bytes of bodies", number(tally.requests),
                                   report.seconds, per_second(report.requests_per_second()), number(tally.body_bytes)));
  }
  if (tally.stragglers != 0) lines.back().second += fmt::format("; {} came after the end", number(tally.stragglers));
  if (tally.requests != 0) lines.emplace_back("Latency", describe_latency(report));
  if (tally.pushes != 0) lines.emplace_back("Pushes", fmt::format("{} messages came unasked", number(tally.pushes)));
  lines.emplace_back("Errors", number(tally.errors()));
  for (std::size_t kind = 0; kind < fault_names.size(); ++kind) {
    const FaultCount& fault = tally.faults[kind];
    if (fault.count() == 0) continue;
    lines.emplace_back(fmt::format("  {}", fault_names[kind]),
                       fmt::format("{}, such as: {}", number(fault.count()), fault.example()));
  }
  return lines;
}

std::string progress_line(const Interval& interval, std::uint64_t errors) {
  return fmt::format("{:4.0f} s  {}  {} connections  {}{}  {} errors", interval.ends_at,
                     interval.ramp ? "ramp" : "load", number(interval.connections),
                     per_second(interval.responses_per_second), interval.ramp ? "" : "  p99 " + latency(interval.p99),
                     number(errors));
}

std::string to_text(const Report& report) {
  std::string text = title(report) + "\n";
  for (const auto& [label, line] : summarize(report)) text += fmt::format("{:<12} {}\n", label, line);
  return text;
}

}  // namespace load_tester
