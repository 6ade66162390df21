#include "conductor.hpp"

#include <dunlin/core/go.hpp>

#include <unistd.h>

#include <cstdio>

namespace load_tester {
namespace {

constexpr Duration time_between_looks = 10ms;
constexpr Duration interval_length = 1s;

/// After this many failures to connect, with no success, there is no server to load.
constexpr std::uint64_t hopeless_attempts = 1000;

double in_seconds(Duration duration) noexcept {
  return std::chrono::duration<double>(std::max(duration, Duration::zero())).count();
}

class Conductor {
 public:
  Conductor(const Plan& plan, Crew& crew) : plan_(plan), crew_(crew) {}

  Report run(const Context& ctx) {
    const TimePoint ramp_end = follow(ctx, Stage::ramp);
    report_.ramp_seconds = in_seconds(ramp_end - start_);
    if (report_.interrupted || is_hopeless()) {
      crew_.halt();
      follow(Context(), Stage::load);
    } else {
      const TimePoint load_start = interval_start_ = crew_.begin_load();
      const TimePoint load_end = follow(ctx, Stage::load);
      report_.seconds = in_seconds(std::min(load_end - load_start, plan_.flags.duration));
    }
    if (on_terminal_ && !plan_.flags.quiet) std::ignore = std::fputs("\r\33[K", stderr);
    return std::move(report_);
  }

 private:
  /// Returns when the last worker finished.
  TimePoint follow(const Context& ctx, Stage stage) {
    for (;; sleep(time_between_looks)) {
      if (ctx.done() && !std::exchange(report_.interrupted, true)) crew_.halt();
      if (const std::optional<TimePoint> end = crew_.finished(stage)) {
        // A sliver at the end would show a rate made of a handful of responses.
        const bool is_sliver = !report_.timeline.empty() && now() - interval_start_ < interval_length / 4;
        if (is_sliver) {
          report_.tally = crew_.sum();
        } else {
          close_interval(stage);
        }
        return *end;
      }
      if (now() - interval_start_ < interval_length) continue;
      close_interval(stage);
      show_progress();
      if (stage == Stage::ramp && is_hopeless()) crew_.halt();
    }
  }

  void close_interval(Stage stage) {
    const TimePoint moment = now();
    const double seconds = in_seconds(std::max(moment - std::exchange(interval_start_, moment), time_between_looks));
    const std::unique_ptr<Tally> before = std::exchange(report_.tally, crew_.sum());
    const Tally& after = *report_.tally;
    const Histogram latency = after.latency.since(before->latency);
    const std::uint64_t responses = after.requests + after.ramp_requests - before->requests - before->ramp_requests;
    report_.timeline.push_back({.ends_at = in_seconds(moment - start_),
                                .ramp = stage == Stage::ramp,
                                .connections = after.connections,
                                .responses_per_second = static_cast<double>(responses) / seconds,
                                .errors_per_second = static_cast<double>(after.errors() - before->errors()) / seconds,
                                .p50 = latency.quantile(0.5),
                                .p99 = latency.quantile(0.99),
                                .max = latency.quantile(1)});
  }

  void show_progress() const {
    if (plan_.flags.quiet) return;
    const std::string line = progress_line(report_.timeline.back(), report_.tally->errors());
    // A test goes on whether or not its progress can be shown.
    std::ignore = std::fputs((on_terminal_ ? "\r\33[K" + line : line + '\n').c_str(), stderr);
  }

  [[nodiscard]] bool is_hopeless() const {
    Tally& tally = *report_.tally;
    const std::uint64_t failures = tally[Fault::connect].count() + tally[Fault::tls].count();
    return tally.ramp_requests + tally.connections == 0 &&
           failures >= std::min<std::uint64_t>(plan_.flags.connections, hopeless_attempts);
  }

  const Plan& plan_;
  Crew& crew_;
  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  const TimePoint start_ = crew_.started();
  TimePoint interval_start_ = start_;
  Report report_{.method = plan_.method,
                 .url = plan_.shown_url(),
                 .connections_wanted = plan_.flags.connections,
                 .processes = plan_.processes,
                 .open_loop = plan_.flags.rate != 0,
                 .started_at = in_seconds(std::chrono::system_clock::now().time_since_epoch() - (now() - start_))};
};

}  // namespace

Report conduct(const Context& ctx, const Plan& plan, Crew& crew) {
  return Conductor(plan, crew).run(ctx);
}

}  // namespace load_tester
