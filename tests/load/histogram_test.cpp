#include "load/histogram.hpp"

#include "support/go_test.hpp"

namespace test {
namespace {

TEST(HistogramUnit, RoundsUpByLessThanOnePercentAtEveryScale) {
  for (Duration value = 0ns; value < Duration::max() / 2; value += value / 7 + 1ns) {
    load_tester::Histogram histogram;
    histogram.record(value);
    histogram.record(Duration::max());
    EXPECT_GE(histogram.quantile(0.5), value);
    EXPECT_LE(histogram.quantile(0.5), value + value / 100);
    EXPECT_EQ(histogram.quantile(1), Duration::max());
  }
}

TEST(HistogramUnit, ASumWeighsEachPartByItsCount) {
  load_tester::Histogram fast;
  for (int i = 0; i < 99; ++i) fast.record(100ns);
  load_tester::Histogram slow;
  slow.record(1s);
  load_tester::Histogram sum = fast;
  sum.add(slow);
  EXPECT_EQ(sum.count(), 100);
  EXPECT_EQ(sum.quantile(0.99), 100ns);
  EXPECT_EQ(sum.quantile(0.999), 1s);
  EXPECT_EQ(sum.since(fast).quantile(0.5), 1s);
  EXPECT_EQ(sum.since(sum).quantile(1), 0s);
}

}  // namespace
}  // namespace test
