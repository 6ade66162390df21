// Counters, gauges and histograms, for Prometheus.
//
// A metric is a handle: copies share it, any thread may use it, and it keeps its values alive. Each P writes to cache
// lines of its own, which are summed when they are read. Recording never parks.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::detail {
class MetricFamily;
struct MetricRegistry;
class Series;

/// A whole metric, or one series of it.
struct MetricHandle {
  [[nodiscard]] Series& find(std::initializer_list<std::string_view> labels) const;

  std::shared_ptr<MetricFamily> family;
  Series* series = nullptr;
};
}  // namespace dunlin::detail

namespace dunlin::metrics {

/// One value for each of a metric's label names, in their order; any other number panics. Each distinct list is a
/// series. After 10,000 of them, new ones are counted in a series whose values are all "other".
using Labels = std::initializer_list<std::string_view>;

/// A total that only grows.
class Counter {
 public:
  /// Panics if `amount` is negative.
  void add(double amount = 1, Labels labels = {}) const;
  [[nodiscard]] double value(Labels labels = {}) const;
  /// One series, whose calls take no labels, and need not look for it.
  [[nodiscard]] Counter with(Labels labels) const;

 private:
  friend class Registry;
  explicit Counter(detail::MetricHandle handle) noexcept : handle_(std::move(handle)) {}

  detail::MetricHandle handle_;
};

/// A level that rises and falls.
class Gauge {
 public:
  void add(double amount, Labels labels = {}) const;
  /// Unlike `add`, it visits every P's share.
  void set(double level, Labels labels = {}) const;
  [[nodiscard]] double value(Labels labels = {}) const;
  [[nodiscard]] Gauge with(Labels labels) const;

 private:
  friend class Registry;
  explicit Gauge(detail::MetricHandle handle) noexcept : handle_(std::move(handle)) {}

  detail::MetricHandle handle_;
};

/// What a Histogram has seen.
struct Distribution {
  std::vector<double> bounds;
  /// Of the observations up to each bound and above the one before; and lastly of those above them all.
  std::vector<double> counts;
  double sum = 0;
};

/// Counts of observations by size, and their sum.
class Histogram {
 public:
  void observe(double value, Labels labels = {}) const;
  /// Over all of its series.
  [[nodiscard]] Distribution total() const;
  [[nodiscard]] Histogram with(Labels labels) const;

 private:
  friend class Registry;
  explicit Histogram(detail::MetricHandle handle) noexcept : handle_(std::move(handle)) {}

  detail::MetricHandle handle_;
};

struct MetricOptions {
  std::vector<std::string> labels = {};
};

struct HistogramOptions {
  std::vector<std::string> labels = {};
  /// Upper bounds, rising. The default suits latencies in seconds.
  std::vector<double> buckets = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
};

/// Metrics by name. Asking again for one gives the same metric. It panics for a name that Prometheus does not allow,
/// and for one that is taken by a metric of another type, labels or buckets.
class Registry {
 public:
  /// An empty one. Most programs use `registry()`.
  Registry();

  [[nodiscard]] Counter counter(std::string_view name, std::string_view help, const MetricOptions& options = {});
  [[nodiscard]] Gauge gauge(std::string_view name, std::string_view help, const MetricOptions& options = {});
  [[nodiscard]] Histogram histogram(std::string_view name, std::string_view help, const HistogramOptions& options = {});

  /// For a value that is kept elsewhere: `text` calls `read`, which must own what it uses. The name must be new.
  void counter_function(std::string_view name, std::string_view help, std::function<double()> read);
  void gauge_function(std::string_view name, std::string_view help, std::function<double()> read);

  /// In Prometheus's text format, version 0.0.4.
  [[nodiscard]] std::string text() const;

  /// The same; but for `registry()` under `Options::processes`, summed over all the processes. Then it parks, for up to
  /// three seconds if one of them is stuck.
  [[nodiscard]] std::string summed_text() const;

 private:
  std::shared_ptr<detail::MetricRegistry> state_;
};

/// The process's registry, which has the metrics of the runtime and of the HTTP servers.
[[nodiscard]] Registry& registry();

}  // namespace dunlin::metrics
