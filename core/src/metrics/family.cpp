#include "metrics/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <thread>

#include "core/internal/utf8.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t most_series = 10'000;
constexpr std::size_t chains_for_labels = 1024;

std::size_t shard_count() noexcept {
  static const std::size_t count = std::bit_ceil(std::thread::hardware_concurrency());
  return count;
}

Series* find_in(Series* chain, std::span<const std::string_view> labels) noexcept {
  while (chain != nullptr && !std::ranges::equal(chain->labels, labels)) chain = chain->next;
  return chain;
}

}  // namespace

Series::Series(std::span<const std::string_view> label_values, std::size_t columns)
    : labels(label_values.begin(), label_values.end()),
      last_shard_(shard_count() - 1),
      lines_per_shard_((columns + cells_per_line - 1) / cells_per_line),
      lines_(shard_count() * lines_per_shard_) {}

void Series::set(std::size_t column, double value) noexcept {
  for (std::size_t shard = 0; shard < shard_count(); ++shard) {
    std::atomic<double>& share = cell(shard, column);
    const double wanted = shard == 0 ? value : 0;
    if (share.load(std::memory_order_relaxed) != wanted) share.store(wanted, std::memory_order_relaxed);
  }
}

double Series::total(std::size_t column) const noexcept {
  double sum = 0;
  for (std::size_t shard = 0; shard < shard_count(); ++shard)
    sum += cell(shard, column).load(std::memory_order_relaxed);
  return sum;
}

MetricFamily::MetricFamily(std::string_view metric_name, std::string_view metric_help, MetricShape metric_shape,
                           std::function<double()> reader)
    : name(metric_name),
      help(metric_help),
      shape(std::move(metric_shape)),
      read(std::move(reader)),
      chains_(shape.labels.empty() ? 1 : chains_for_labels) {
  if (shape.labels.empty() && !read) insert({});
}

MetricFamily::~MetricFamily() {
  for (const Series* each : all_series()) delete each;
}

std::atomic<Series*>& MetricFamily::chain_of(std::span<const std::string_view> labels) {
  if (labels.size() != shape.labels.size()) [[unlikely]] {
    throw std::invalid_argument(fmt::format("the metric {} has {} labels, and was given {} label values", name,
                                            shape.labels.size(), labels.size()));
  }
  std::size_t hash = 0;
  for (const std::string_view label : labels) hash = hash * 31 + std::hash<std::string_view>()(label);
  return chains_[hash & (chains_.size() - 1)];
}

Series& MetricFamily::series(std::span<const std::string_view> labels) {
  if (Series* found = find_in(chain_of(labels).load(std::memory_order_acquire), labels)) return *found;
  // Scrubbed here and not when they are written, or two series could come out alike.
  std::vector<std::string> values;
  for (const std::string_view label : labels) {
    values.push_back(size_.load(std::memory_order_relaxed) < most_series ? scrub_utf8(std::string(label)) : "other");
  }
  return insert(std::vector<std::string_view>(values.begin(), values.end()));
}

Series& MetricFamily::insert(std::span<const std::string_view> labels) {
  std::atomic<Series*>& chain = chain_of(labels);
  std::unique_ptr<Series> added;
  for (Series* head = chain.load(std::memory_order_acquire);;) {
    if (Series* found = find_in(head, labels)) return *found;
    const bool is_histogram = shape.type == MetricShape::Type::histogram;
    if (!added) added = std::make_unique<Series>(labels, is_histogram ? shape.buckets.size() + 2 : 1);
    added->next = head;
    if (chain.compare_exchange_weak(head, added.get(), std::memory_order_acq_rel)) break;
  }
  size_.fetch_add(1, std::memory_order_relaxed);
  return *added.release();
}

double MetricFamily::value(std::span<const std::string_view> labels) {
  const Series* found = find_in(chain_of(labels).load(std::memory_order_acquire), labels);
  return found != nullptr ? found->total(0) : 0;
}

std::vector<const Series*> MetricFamily::all_series() const {
  std::vector<const Series*> all;
  for (const std::atomic<Series*>& chain : chains_) {
    for (const Series* each = chain.load(std::memory_order_acquire); each != nullptr; each = each->next) {
      all.push_back(each);
    }
  }
  std::ranges::sort(all, {}, &Series::labels);
  return all;
}

}  // namespace dunlin::detail
