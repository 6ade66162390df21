// The report as one page: the charts are inline SVG, and there is no script.
#include <dunlin/core/utf8.hpp>

#include <fmt/format.h>

#include "report.hpp"

namespace load_tester {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --a: #2f7ed8; --b: #e08a00; --c: #d43f3a; --grid: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.3rem; overflow-wrap: anywhere }
th { text-align: left; padding-right: 1.5rem; white-space: pre; vertical-align: top }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)); gap: 2rem; margin-top: 2rem }
figure { margin: 0 }
figcaption span { margin-left: 1em }
svg text { font-size: 12px; fill: currentColor }
svg line { stroke: var(--grid) }
svg polyline { fill: none; stroke-width: 2; stroke-linejoin: round; stroke-linecap: round }
)";

constexpr std::array<std::string_view, 3> colours = {"var(--a)", "var(--b)", "var(--c)"};

// The plotting area, within a picture of 560 by 270.
constexpr double plot_left = 70;
constexpr double plot_right = 530;
constexpr double plot_top = 12;
constexpr double plot_bottom = 226;

struct Curve {
  std::string_view name;
  std::vector<std::pair<double, double>> points = {};
};

/// From zero to a round number, in round steps.
struct Axis {
  explicit Axis(double largest) {
    constexpr double most_steps = 5;
    const double rough = (largest > 0 ? largest : 1) / most_steps;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    steps = std::max(static_cast<int>(std::ceil(largest / step)), 1);
  }

  [[nodiscard]] double place(double value, double from, double to) const noexcept {
    return from + (to - from) * value / (step * steps);
  }

  double step;
  int steps;
};

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : scrub_utf8(std::string(text))) {
    escaped += std::string_view("&<>\"'").contains(c) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

std::string plain_label(double value) {
  return fmt::format("{:.10g}", value);
}

/// On this axis, 1 is the 90th percentile, 2 the 99th, and so on.
std::string nines_label(double nines) {
  return fmt::format("{:.10g}%", 100 - 100 / std::pow(10, nines));
}

std::string draw_axes(const Axis& x, const Axis& y, std::string (*x_label)(double)) {
  std::string svg;
  for (int i = 0; i <= y.steps; ++i) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)"
                       R"(<text x="{0}" y="{2:.1f}" dx="-8" dy="4" text-anchor="end">{3}</text>)",
                       plot_left, plot_right, y.place(i * y.step, plot_bottom, plot_top), plain_label(i * y.step));
  }
  for (int i = 0; i <= x.steps; ++i) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" dy="18" text-anchor="middle">{}</text>)",
                       x.place(i * x.step, plot_left, plot_right), plot_bottom, x_label(i * x.step));
  }
  return svg;
}

std::string chart(std::string_view caption, std::string_view x_name, const std::vector<Curve>& curves,
                  std::string (*x_label)(double) = plain_label) {
  double widest = x_label == nines_label ? 3 : 0;  // so that its steps are whole
  double highest = 0;
  for (const Curve& curve : curves) {
    for (const auto& [x, y] : curve.points) {
      widest = std::max(widest, x);
      highest = std::max(highest, y);
    }
  }
  const Axis x_axis(widest);
  const Axis y_axis(highest);

  std::string legend;
  std::string svg = draw_axes(x_axis, y_axis, x_label);
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const std::string_view colour = colours[i != 0 && i + 1 == curves.size() ? 2 : i];
    if (curves.size() > 1) legend += fmt::format(R"(<span style="color:{}">{}</span>)", colour, curves[i].name);
    svg += fmt::format(R"(<polyline style="stroke:{}" points=")", colour);
    for (const auto& [x, y] : curves[i].points) {
      // Twice, so that a curve of one point shows.
      svg += fmt::format("{0:.1f},{1:.1f} {0:.1f},{1:.1f} ", x_axis.place(x, plot_left, plot_right),
                         y_axis.place(y, plot_bottom, plot_top));
    }
    svg += "\"/>";
  }
  return fmt::format(R"(<figure><figcaption><b>{0}</b>{1}</figcaption><svg viewBox="0 0 560 270" role="img" )"
                     R"(aria-label="{0}">{2}<text x="{3}" y="264" text-anchor="middle">{4}</text></svg></figure>)"
                     "\n",
                     caption, legend, svg, (plot_left + plot_right) / 2, x_name);
}

std::string charts_over_time(const std::vector<Interval>& timeline) {
  std::vector<Curve> connections = {{"connections", {{0, 0}}}};
  std::vector<Curve> rates = {{"responses"}, {"errors"}};
  std::vector<Curve> latencies = {{"p50"}, {"p99"}, {"max"}};
  for (const Interval& each : timeline) {
    connections[0].points.emplace_back(each.ends_at, each.connections);
    rates[0].points.emplace_back(each.ends_at, each.responses_per_second);
    rates[1].points.emplace_back(each.ends_at, each.errors_per_second);
    if (each.max == 0s) continue;
    latencies[0].points.emplace_back(each.ends_at, in_milliseconds(each.p50));
    latencies[1].points.emplace_back(each.ends_at, in_milliseconds(each.p99));
    latencies[2].points.emplace_back(each.ends_at, in_milliseconds(each.max));
  }
  return chart("Connections", "seconds", connections) + chart("Per second", "seconds", rates) +
         chart("Latency, ms", "seconds", latencies);
}

std::string chart_of_percentiles(const Histogram& histogram) {
  constexpr int points_per_nine = 20;
  Curve curve{"latency"};
  const double nines = std::log10(static_cast<double>(histogram.count()) + 1);
  for (int i = 1; i <= nines * points_per_nine + 1; ++i) {
    const double x = static_cast<double>(i) / points_per_nine;
    curve.points.emplace_back(x, in_milliseconds(histogram.quantile(1 - std::pow(10, -x))));
  }
  return chart("Latency by percentile, ms", "of responses", {curve}, nines_label);
}

}  // namespace

std::string to_html(const Report& report) {
  std::string rows;
  for (const auto& [label, line] : summarize(report)) {
    rows += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", label, escape(line));
  }
  return fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>dunlin-load: {0}</title><style>{1}</style>
<h1>{0}</h1>
<table>{2}</table>
<main>{3}{4}</main>
</html>
)",
                     escape(title(report)), style, rows, charts_over_time(report.timeline),
                     chart_of_percentiles(report.tally->latency));
}

}  // namespace load_tester
