/// @file
/// Counters, gauges and histograms, for Prometheus.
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
struct MetricSnapshot;
class Series;

/// A whole metric, or one series of it.
struct MetricHandle {
  [[nodiscard]] Series& find(std::initializer_list<std::string_view> labels) const;

  std::shared_ptr<MetricFamily> family;
  Series* series = nullptr;
};
}  // namespace dunlin::detail

/// Counters, gauges and histograms, for Prometheus.
///
/// ```cpp
/// const metrics::Counter orders = metrics::registry().counter("orders_total", "Orders.", {.labels = {"shop"}});
/// orders.add(1, {"london"});
/// ```
///
/// A metric is a handle: its copies share the values and keep them alive, and any thread may use it. Recording a value
/// never waits. Each of the scheduler's processors writes to cache lines of its own, and reading a metric adds them up.
namespace dunlin::metrics {

/// The values of a metric's labels, one for each label name and in the same order. Passing the wrong number of values
/// to record a measurement panics.
///
/// Each distinct list of values is called a series. Once a metric has 10,000 series, new lists are counted in one
/// series whose values are all `other`.
using Labels = std::initializer_list<std::string_view>;

/// A total that only grows, such as a number of requests. Get one from `Registry::counter`.
class Counter {
 public:
  /// Adds `amount` to the series for `labels`. Panics if `amount` is negative or NaN.
  void add(double amount = 1, Labels labels = {}) const;

  /// Returns the total of the series for `labels`.
  [[nodiscard]] double value(Labels labels = {}) const;

  /// Returns a Counter for the one series that `labels` names. Its calls take no labels, and so skip the look-up.
  [[nodiscard]] Counter with(Labels labels) const;

 private:
  friend class Registry;
  explicit Counter(detail::MetricHandle handle) noexcept : handle_(std::move(handle)) {}

  detail::MetricHandle handle_;
};

/// A level that rises and falls, such as the length of a queue. Get one from `Registry::gauge`.
class Gauge {
 public:
  /// Adds `amount`, which may be negative, to the series for `labels`.
  void add(double amount, Labels labels = {}) const;

  /// Sets the series for `labels` to `level`. This is slower than `add`, because it visits every processor's share.
  void set(double level, Labels labels = {}) const;

  /// Returns the level of the series for `labels`.
  [[nodiscard]] double value(Labels labels = {}) const;

  /// Returns a Gauge for the one series that `labels` names. Its calls take no labels, and so skip the look-up.
  [[nodiscard]] Gauge with(Labels labels) const;

 private:
  friend class Registry;
  explicit Gauge(detail::MetricHandle handle) noexcept : handle_(std::move(handle)) {}

  detail::MetricHandle handle_;
};

/// The observations that a Histogram has recorded.
struct Distribution {
  /// The upper bound of each bucket, in rising order.
  std::vector<double> bounds;
  /// For each bound, the number of observations up to that bound and above the previous bound. One more count at the
  /// end is for the observations above every bound.
  std::vector<double> counts;
  /// The sum of all the observed values.
  double sum = 0;
};

/// Counts observations, such as latencies, in buckets by size, and keeps their sum. Get one from `Registry::histogram`.
class Histogram {
 public:
  /// Records `value` in the series for `labels`.
  void observe(double value, Labels labels = {}) const;

  /// Returns the observations of all the series together. For a Histogram from `with`, that is its one series.
  [[nodiscard]] Distribution total() const;

  /// Returns a Histogram for the one series that `labels` names. Its calls take no labels, and so skip the look-up.
  [[nodiscard]] Histogram with(Labels labels) const;

 private:
  friend class Registry;
  explicit Histogram(detail::MetricHandle handle) noexcept : handle_(std::move(handle)) {}

  detail::MetricHandle handle_;
};

/// Options for a Counter or a Gauge.
struct MetricOptions {
  /// The names of the metric's labels, such as `{"method", "status"}`.
  std::vector<std::string> labels = {};
};

/// Options for a Histogram.
struct HistogramOptions {
  /// The names of the metric's labels, such as `{"method", "status"}`.
  std::vector<std::string> labels = {};
  /// The upper bound of each bucket, in rising order. The default suits latencies in seconds.
  std::vector<double> buckets = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
};

/// A set of metrics, by name. Copies of a Registry share the metrics.
///
/// Asking for a name again returns the same metric. A call panics if Prometheus does not allow the name or a label, or
/// if the name belongs to a metric with another type, other labels or other buckets.
class Registry {
 public:
  /// Makes an empty registry. Most programs use `metrics::registry()` instead.
  Registry();

  /// Returns the counter called `name`, and creates it if necessary. `help` describes the metric to people.
  [[nodiscard]] Counter counter(std::string_view name, std::string_view help, const MetricOptions& options = {});
  /// Returns the gauge called `name`, and creates it if necessary. `help` describes the metric to people.
  [[nodiscard]] Gauge gauge(std::string_view name, std::string_view help, const MetricOptions& options = {});
  /// Returns the histogram called `name`, and creates it if necessary. Panics unless the buckets are finite and rising.
  [[nodiscard]] Histogram histogram(std::string_view name, std::string_view help, const HistogramOptions& options = {});

  /// Adds a counter whose value you keep elsewhere. `text` calls `read` for the value, so `read` must own what it uses.
  /// Panics if `name` is taken.
  void counter_function(std::string_view name, std::string_view help, std::function<double()> read);

  /// Adds a gauge whose value you keep elsewhere, as `counter_function` adds a counter.
  void gauge_function(std::string_view name, std::string_view help, std::function<double()> read);

  /// Returns this process's values of all the metrics, in Prometheus's text format, version 0.0.4.
  [[nodiscard]] std::string text() const;

  /// Like `text`, but adds up the values of all the worker processes, if this is `metrics::registry()` and
  /// `Options::processes` is above one. It then waits for the other processes, for up to three seconds if one is stuck.
  [[nodiscard]] std::string summed_text() const;

 private:
  friend struct detail::MetricSnapshot;

  std::shared_ptr<detail::MetricRegistry> state_;
};

/// Returns the process's own registry, which already has the metrics of the runtime and of the HTTP servers.
[[nodiscard]] Registry& registry();

}  // namespace dunlin::metrics
