#include "process/metrics_desk.hpp"

#include <dunlin/core/metrics.hpp>

#include <algorithm>

namespace dunlin::detail {
namespace {

/// A worker that takes longer is counted as it last reported. Prometheus waits ten seconds.
constexpr Duration patience_for_reports = 3s;

}  // namespace

void MetricsDesk::ask_for_sum(std::size_t worker) {
  accounts_[worker].awaits_sum = true;
  deadline_ = std::min(deadline_, after(patience_for_reports));
  for (std::size_t i = 0; i < links_.size(); ++i) {
    if (links_[i].fd() < 0 || std::exchange(accounts_[i].owes_report, true)) continue;
    links_[i].send(LinkMessage::Kind::report_metrics);
  }
}

void MetricsDesk::report(std::size_t worker, std::string text) {
  accounts_[worker].owes_report = false;
  if (!text.empty()) accounts_[worker].last_report = std::move(text);
}

void MetricsDesk::retire(std::size_t worker) {
  retired_.add_without_gauges(std::exchange(accounts_[worker], {}).last_report);
}

TimePoint MetricsDesk::settle() {
  if (deadline_ == never || (now() < deadline_ && std::ranges::any_of(accounts_, &Account::owes_report))) {
    return deadline_;
  }
  const std::string text = sum();
  for (std::size_t i = 0; i < links_.size(); ++i) {
    if (std::exchange(accounts_[i].awaits_sum, false)) links_[i].send(LinkMessage::Kind::answer, text);
  }
  return deadline_ = never;
}

std::string MetricsDesk::sum() const {
  metrics::Registry own;
  const auto alive = std::ranges::count_if(links_, [](const Link& link) { return link.fd() >= 0; });
  own.gauge("dunlin_processes", "Worker processes alive.").set(static_cast<double>(alive));
  own.counter("dunlin_process_restarts_total", "Worker processes replaced.").add(static_cast<double>(restarts_));

  MetricSum total = retired_;
  total.add(own.text());
  for (const Account& account : accounts_) total.add(account.last_report);
  return total.text();
}

}  // namespace dunlin::detail
