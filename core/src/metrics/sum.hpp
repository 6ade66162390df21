#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dunlin::detail {

/// Adds up what `Registry::text` wrote in several processes, series by series.
class MetricSum {
 public:
  void add(std::string_view text) { merge(text, true); }

  /// For a process that has ended. Its counts stay, since Prometheus takes any fall of a counter for a reset to zero.
  void add_without_gauges(std::string_view text) { merge(text, false); }

  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string heading;
    std::vector<std::string> order;  // of the series: a histogram's must stay together
    std::map<std::string, double> totals;
  };

  void merge(std::string_view text, bool with_gauges);

  std::map<std::string, Family> families_;
};

}  // namespace dunlin::detail
