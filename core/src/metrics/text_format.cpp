// Prometheus's text format, version 0.0.4.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "core/internal/utf8.hpp"
#include "metrics/family.hpp"

namespace dunlin::detail {
namespace {

std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.contains(c)) escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return escaped;
}

std::string format_label(std::string_view name, std::string_view value) {
  return fmt::format("{}=\"{}\"", name, escape(value, "\\\n\""));
}

void write_sample(std::string& out, std::string_view name, const std::vector<std::string>& labels, double value) {
  out += name;
  if (!labels.empty()) out += fmt::format("{{{}}}", fmt::join(labels, ","));
  out += fmt::format(" {}\n", format_sample_value(value));
}

void write_histogram(std::string& out, const MetricFamily& family, const Series& series,
                     std::vector<std::string> labels) {
  const std::vector<double>& bounds = family.shape.buckets;
  double count = 0;
  for (std::size_t i = 0; i <= bounds.size(); ++i) {
    count += series.total(i);
    const double bound = i < bounds.size() ? bounds[i] : std::numeric_limits<double>::infinity();
    labels.push_back(format_label("le", format_sample_value(bound)));
    write_sample(out, family.name + "_bucket", labels, count);
    labels.pop_back();
  }
  write_sample(out, family.name + "_sum", labels, series.total(bounds.size() + 1));
  write_sample(out, family.name + "_count", labels, count);
}

}  // namespace

std::string format_sample_value(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format("{}", value);
}

void write_family(std::string& out, const MetricFamily& family) {
  constexpr std::array type_names = {"counter", "gauge", "histogram"};
  out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, escape(scrub_utf8(family.help), "\\\n"),
                     type_names[static_cast<std::size_t>(family.shape.type)]);
  if (family.read) write_sample(out, family.name, {}, family.read());
  for (const Series* series : family.all_series()) {
    std::vector<std::string> labels;
    labels.reserve(series->labels.size());
    for (std::size_t i = 0; i < series->labels.size(); ++i) {
      labels.push_back(format_label(family.shape.labels[i], series->labels[i]));
    }
    if (family.shape.type == MetricShape::Type::histogram) {
      write_histogram(out, family, *series, std::move(labels));
    } else {
      write_sample(out, family.name, labels, series->total(0));
    }
  }
}

}  // namespace dunlin::detail
