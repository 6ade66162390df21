#include <dunlin/core/mutex.hpp>
#include <dunlin/detail/simulated.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <stdexcept>

#include "core/internal/log.hpp"
#include "metrics/family.hpp"
#include "sync/once_in_a_process.hpp"

namespace dunlin {
namespace detail {
namespace {

using MetricType = MetricShape::Type;

[[noreturn]] void refuse_metric(std::string_view name, std::string_view why) {
  throw std::invalid_argument(printable(fmt::format("the metric \"{}\": {}", name, why)));
}

bool is_metric_name(std::string_view name) {
  constexpr std::string_view allowed = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos && name.front() > '9' &&
         !name.starts_with("__");
}

void check_shape(std::string_view name, const MetricShape& shape) {
  if (!is_metric_name(name))
    refuse_metric(name, "a name must start with a letter, and have only letters, digits and underscores");
  for (const std::string& label : shape.labels) {
    const bool reserved = label == "le" && shape.type == MetricType::histogram;
    if (!is_metric_name(label) || reserved || std::ranges::count(shape.labels, label) != 1) {
      refuse_metric(name, fmt::format("the label name \"{}\" is invalid, reserved or repeated", label));
    }
  }
  if (!std::ranges::all_of(shape.buckets, [](double bound) { return std::isfinite(bound); }) ||
      std::ranges::adjacent_find(shape.buckets, std::greater_equal()) != shape.buckets.end()) {
    refuse_metric(name, "its buckets must be finite and in increasing order");
  }
}

double value_of(const MetricHandle& handle, metrics::Labels labels) {
  return handle.series != nullptr ? handle.find(labels).total(0) : handle.family->value(labels);
}

}  // namespace

Series& MetricHandle::find(metrics::Labels labels) const {
  if (series == nullptr) return family->series(labels);
  if (labels.size() != 0) refuse_metric(family->name, "with() has already set the labels; do not pass labels again");
  return *series;
}

struct MetricRegistry {
  std::shared_ptr<MetricFamily> add(std::string_view name, std::string_view help, MetricShape shape,
                                    std::function<double()> read = {}) {
    check_shape(name, shape);
    const auto lock = lock_for_one_time_work(mutex);
    // A simulated host starts many times in one process.
    if (const auto old = families.find(name); read && is_simulated() && old != families.end() && old->second->read)
      families.erase(old);
    if (const auto found = families.find(name); found != families.end()) {
      if (found->second->shape != shape || found->second->read || read)
        refuse_metric(name, "a different metric already has that name");
      return found->second;
    }
    for (const std::string suffix : {"_bucket", "_sum", "_count"}) {
      const auto owner = families.find(name.substr(0, name.size() - suffix.size()));
      if ((name.ends_with(suffix) && owner != families.end() && owner->second->shape.type == MetricType::histogram) ||
          (shape.type == MetricType::histogram && families.contains(std::string(name) + suffix))) {
        refuse_metric(name, fmt::format("a histogram's {} series would have the same name as another metric", suffix));
      }
    }
    auto family = std::make_shared<MetricFamily>(name, help, std::move(shape), std::move(read));
    families.emplace(family->name, family);
    return family;
  }

  Mutex mutex;
  std::map<std::string_view, std::shared_ptr<MetricFamily>> families;  // mutex
};

}  // namespace detail

namespace metrics {

using detail::MetricType;
using detail::value_of;

void Counter::add(double amount, Labels labels) const {
  if (!(amount >= 0))
    detail::refuse_metric(handle_.family->name,
                          fmt::format("cannot add {} to a counter; use a gauge for a value that can fall", amount));
  handle_.find(labels).add(0, amount);
}

double Counter::value(Labels labels) const {
  return value_of(handle_, labels);
}

Counter Counter::with(Labels labels) const {
  return Counter({handle_.family, &handle_.find(labels)});
}

void Gauge::add(double amount, Labels labels) const {
  handle_.find(labels).add(0, amount);
}

void Gauge::set(double level, Labels labels) const {
  handle_.find(labels).set(0, level);
}

double Gauge::value(Labels labels) const {
  return value_of(handle_, labels);
}

Gauge Gauge::with(Labels labels) const {
  return Gauge({handle_.family, &handle_.find(labels)});
}

void Histogram::observe(double value, Labels labels) const {
  const std::vector<double>& bounds = handle_.family->shape.buckets;
  detail::Series& series = handle_.find(labels);
  std::size_t bucket = 0;
  while (bucket != bounds.size() && !(value <= bounds[bucket])) ++bucket;
  series.observe(bucket, bounds.size() + 1, value);
}

Distribution Histogram::total() const {
  const std::vector<double>& bounds = handle_.family->shape.buckets;
  Distribution all{.bounds = bounds, .counts = std::vector<double>(bounds.size() + 1)};
  for (const detail::Series* series : handle_.family->all_series()) {
    if (handle_.series != nullptr && handle_.series != series) continue;
    for (std::size_t bucket = 0; bucket < all.counts.size(); ++bucket) all.counts[bucket] += series->total(bucket);
    all.sum += series->total(all.counts.size());
  }
  return all;
}

Histogram Histogram::with(Labels labels) const {
  return Histogram({handle_.family, &handle_.find(labels)});
}

Registry::Registry() : state_(std::make_shared<detail::MetricRegistry>()) {}

Counter Registry::counter(std::string_view name, std::string_view help, const MetricOptions& options) {
  return Counter({state_->add(name, help, {MetricType::counter, options.labels})});
}

Gauge Registry::gauge(std::string_view name, std::string_view help, const MetricOptions& options) {
  return Gauge({state_->add(name, help, {MetricType::gauge, options.labels})});
}

Histogram Registry::histogram(std::string_view name, std::string_view help, const HistogramOptions& options) {
  return Histogram({state_->add(name, help, {MetricType::histogram, options.labels, options.buckets})});
}

void Registry::counter_function(std::string_view name, std::string_view help, std::function<double()> read) {
  state_->add(name, help, {MetricType::counter}, std::move(read));
}

void Registry::gauge_function(std::string_view name, std::string_view help, std::function<double()> read) {
  state_->add(name, help, {MetricType::gauge}, std::move(read));
}

std::string Registry::text() const {
  std::unique_lock lock(state_->mutex);
  const auto families = state_->families;  // a copy, so that a user's function may use the registry
  lock.unlock();
  std::string out;
  for (const auto& [name, family] : families) detail::write_family(out, *family);
  return out;
}

}  // namespace metrics

std::vector<detail::MetricSnapshot> detail::MetricSnapshot::of(const metrics::Registry& registry,
                                                               std::string_view prefix) {
  std::unique_lock lock(registry.state_->mutex);
  const auto families = registry.state_->families;
  lock.unlock();
  std::vector<MetricSnapshot> all;
  for (const auto& [key, family] : families) {
    if (!family->name.starts_with(prefix)) continue;
    const MetricShape& shape = family->shape;
    all.push_back({family->name, family->help, shape.type, shape.labels, shape.buckets});
    if (family->read) all.back().points.push_back({{}, {family->read()}});
    for (const Series* series : family->all_series()) {
      std::vector<double> values(shape.type == Type::histogram ? shape.buckets.size() + 2 : 1);
      for (std::size_t column = 0; column < values.size(); ++column) values[column] = series->total(column);
      all.back().points.push_back({series->labels, std::move(values)});
    }
  }
  return all;
}

}  // namespace dunlin
