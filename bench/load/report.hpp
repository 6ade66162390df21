// The outcome of a run, and the forms that it is shown in.
#pragma once

#include <dunlin/core.hpp>

#include <memory>
#include <string>
#include <vector>

#include "tally.hpp"

namespace load_tester {

using namespace dunlin;

/// About a second of the run.
struct Interval {
  double ends_at;  // seconds since the run began
  bool ramp;
  std::uint64_t connections;
  double responses_per_second;
  double errors_per_second;
  Duration p50;
  Duration p99;
  Duration max;
};

struct Report {
  [[nodiscard]] double requests_per_second() const noexcept {
    return seconds > 0 ? static_cast<double>(tally->requests - tally->stragglers) / seconds : 0;
  }

  std::string method = {};
  std::string url = {};  // without its credentials
  std::uint64_t connections_wanted = 0;
  std::uint64_t processes = 0;
  bool open_loop = false;  // there was a rate

  std::unique_ptr<Tally> tally = std::make_unique<Tally>();
  std::vector<Interval> timeline = {};
  double started_at = 0;  // Unix time
  double ramp_seconds = 0;
  double seconds = 0;  // of the load, without the wait for stragglers
  bool interrupted = false;
};

struct Percentile {
  std::string_view name;
  double fraction;
};

inline constexpr std::array<Percentile, 5> percentiles = {
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}}};

inline double in_milliseconds(Duration duration) noexcept {
  return std::chrono::duration<double, std::milli>(duration).count();
}

/// "GET http://host/path".
std::string title(const Report& report);

/// The summary's lines, each with a label.
std::vector<std::pair<std::string, std::string>> summarize(const Report& report);

std::string progress_line(const Interval& interval, std::uint64_t errors);
std::string to_text(const Report& report);
std::string to_json(const Report& report);
std::string to_html(const Report& report);

/// Reads what `to_json` wrote.
Result<Report> from_json(std::string_view text);

}  // namespace load_tester
