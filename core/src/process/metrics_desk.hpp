// Where a supervisor gathers its workers' metrics for those of them that are being scraped.
#pragma once

#include <dunlin/core/time.hpp>

#include <span>
#include <vector>

#include "metrics/sum.hpp"
#include "process/link.hpp"

namespace dunlin::detail {

class MetricsDesk {
 public:
  /// `links` has one for each worker, closed while that one is down.
  explicit MetricsDesk(std::span<Link> links) : links_(links), accounts_(links.size()) {}

  void ask_for_sum(std::size_t worker);
  void report(std::size_t worker, std::string text);
  void retire(std::size_t worker);
  void count_restart() noexcept { ++restarts_; }

  /// Answers those who asked, once all have reported or time is up. Returns when that will be.
  TimePoint settle();

 private:
  struct Account {
    std::string last_report;
    bool owes_report = false;
    bool awaits_sum = false;
  };

  [[nodiscard]] std::string sum() const;

  std::span<Link> links_;
  std::vector<Account> accounts_;
  MetricSum retired_;
  std::size_t restarts_ = 0;
  TimePoint deadline_ = never;
};

}  // namespace dunlin::detail
