#pragma once

#include <dunlin/core/metrics.hpp>

namespace dunlin::detail {

/// One metric's values in this process, at about one moment.
struct MetricSnapshot {
  enum class Type : std::uint8_t { counter, gauge, histogram };

  struct Point {
    std::vector<std::string> labels;
    std::vector<double> values;  // one; or a histogram's buckets, its overflow and its sum
  };

  /// Those whose names begin with `prefix`. It calls their functions, which are user code and may wait.
  [[nodiscard]] static std::vector<MetricSnapshot> of(const metrics::Registry& registry, std::string_view prefix = {});

  std::string name;
  std::string help;
  Type type;
  std::vector<std::string> labels;
  std::vector<double> bounds;
  std::vector<Point> points = {};
};

}  // namespace dunlin::detail
