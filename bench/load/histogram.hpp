// Latencies, to within 1%, in a fixed space. Histograms add exactly, where percentiles do not.
#pragma once

#include <dunlin/core/time.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace load_tester {

using dunlin::Duration;

/// A number that threads and processes share. A copy is a reading.
class Count {
 public:
  Count() noexcept = default;
  Count(const Count& other) noexcept : value_(other) {}
  Count& operator=(const Count& other) noexcept {
    value_.store(other, std::memory_order_relaxed);
    return *this;
  }
  ~Count() = default;

  operator std::uint64_t() const noexcept { return value_.load(std::memory_order_relaxed); }
  void operator+=(std::uint64_t amount) noexcept { value_.fetch_add(amount, std::memory_order_relaxed); }
  void operator-=(std::uint64_t amount) noexcept { value_.fetch_sub(amount, std::memory_order_relaxed); }

  void raise_to(std::uint64_t least) noexcept {
    std::uint64_t seen = *this;
    while (seen < least && !value_.compare_exchange_weak(seen, least, std::memory_order_relaxed)) continue;
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

inline std::uint64_t format_as(const Count& count) noexcept {
  return count;
}

/// Each power of two of nanoseconds is cut into 128 buckets.
class Histogram {
 public:
  void record(Duration latency, std::uint64_t count = 1) noexcept {
    const auto nanoseconds = static_cast<std::uint64_t>(std::max(latency, Duration::zero()).count());
    longest_.raise_to(nanoseconds);
    const unsigned shift = std::max(static_cast<unsigned>(std::bit_width(nanoseconds)), precision + 1) - precision - 1;
    buckets_[(std::size_t{shift} << precision) + (nanoseconds >> shift)] += count;
  }

  void add(const Histogram& other) noexcept {
    for (std::size_t i = 0; i < size; ++i) {
      if (const std::uint64_t count = other.buckets_[i]) buckets_[i] += count;
    }
    longest_.raise_to(other.longest_);
  }

  /// What was recorded after an `earlier` reading of this one.
  [[nodiscard]] Histogram since(const Histogram& earlier) const noexcept {
    Histogram recent = *this;
    for (std::size_t i = 0; i < size; ++i) recent.buckets_[i] -= earlier.buckets_[i];
    return recent;
  }

  [[nodiscard]] std::uint64_t count() const noexcept {
    return std::accumulate(buckets_.begin(), buckets_.end(), std::uint64_t{0});
  }

  /// The latency that `fraction` of them did not exceed, rounded up. Zero if there are none.
  [[nodiscard]] Duration quantile(double fraction) const noexcept {
    const auto rank = static_cast<std::uint64_t>(std::ceil(fraction * static_cast<double>(count())));
    std::uint64_t below = 0;
    Duration found{0};
    for_each([&](Duration top, std::uint64_t count) {
      if (below < rank) found = top;
      below += count;
    });
    return found;
  }

  /// Gives each bucket that is not empty: the most that it may hold, and its count.
  void for_each(std::invocable<Duration, std::uint64_t> auto visit) const {
    for (std::size_t i = 0; i < size; ++i) {
      if (buckets_[i] == 0) continue;
      const std::size_t shift = std::max<std::size_t>(i >> precision, 1) - 1;
      const std::uint64_t top = ((i - (shift << precision) + 1) << shift) - 1;
      visit(Duration(std::min<std::uint64_t>(top, longest_)), buckets_[i]);
    }
  }

 private:
  static constexpr unsigned precision = 7;
  static constexpr std::size_t size = std::size_t{64 - precision} << precision;

  std::array<Count, size> buckets_;
  Count longest_;
};

}  // namespace load_tester
