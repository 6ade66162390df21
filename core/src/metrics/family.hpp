// One metric, and its series.
#pragma once

#include <dunlin/core/metrics.hpp>
#include <dunlin/detail/hooks.hpp>

#include <array>
#include <atomic>
#include <span>

#include "base/cpu.hpp"
#include "core/internal/metric_snapshot.hpp"

namespace dunlin::detail {

struct MetricShape {
  using Type = MetricSnapshot::Type;

  friend bool operator==(const MetricShape&, const MetricShape&) = default;

  Type type;
  std::vector<std::string> labels = {};
  std::vector<double> buckets = {};
};

/// A row of numbers, of which each P has its own copy. A histogram's are its buckets, the overflow, and the sum.
class Series {
 public:
  Series(std::span<const std::string_view> label_values, std::size_t columns);

  // Atomic, because a plain thread, or one that has lost its P, shares a P's line.
  void add(std::size_t column, double amount) noexcept {
    cell(processor_hint() & last_shard_, column).fetch_add(amount, std::memory_order_relaxed);
  }
  void observe(std::size_t bucket, std::size_t sum, double value) noexcept {
    const std::size_t shard = processor_hint() & last_shard_;
    cell(shard, bucket).fetch_add(1, std::memory_order_relaxed);
    cell(shard, sum).fetch_add(value, std::memory_order_relaxed);
  }
  void set(std::size_t column, double value) noexcept;
  [[nodiscard]] double total(std::size_t column) const noexcept;

  const std::vector<std::string> labels;
  Series* next = nullptr;  // in its chain; constant once the series is in it

 private:
  static constexpr std::size_t cells_per_line = cache_line / sizeof(double);
  struct alignas(cache_line) Line {
    std::array<std::atomic<double>, cells_per_line> cells{};
  };

  [[nodiscard]] std::atomic<double>& cell(std::size_t shard, std::size_t column) const noexcept {
    return lines_[shard * lines_per_shard_ + column / cells_per_line].cells[column % cells_per_line];
  }

  const std::size_t last_shard_;  // a power of two, less one
  const std::size_t lines_per_shard_;
  mutable std::vector<Line> lines_;
};

/// Series are added and never removed, so finding one takes no lock and writes nothing.
class MetricFamily {
 public:
  MetricFamily(std::string_view metric_name, std::string_view metric_help, MetricShape metric_shape,
               std::function<double()> reader);
  MetricFamily(const MetricFamily&) = delete;
  MetricFamily& operator=(const MetricFamily&) = delete;
  ~MetricFamily();

  /// Adds it if it is new.
  Series& series(std::span<const std::string_view> labels);
  /// Zero for a series that has not been used.
  [[nodiscard]] double value(std::span<const std::string_view> labels);

  /// Sorted by their labels.
  [[nodiscard]] std::vector<const Series*> all_series() const;

  const std::string name;
  const std::string help;
  const MetricShape shape;
  const std::function<double()> read;  // if set, there are no series

 private:
  std::atomic<Series*>& chain_of(std::span<const std::string_view> labels);
  Series& insert(std::span<const std::string_view> labels);

  std::vector<std::atomic<Series*>> chains_;
  std::atomic<std::size_t> size_{0};
};

/// Appends the metric in the text format.
void write_family(std::string& out, const MetricFamily& family);
std::string format_sample_value(double value);

}  // namespace dunlin::detail
