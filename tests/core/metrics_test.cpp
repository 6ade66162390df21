#include "metrics/sum.hpp"
#include "support/go_test.hpp"

namespace test {
namespace {

GO_TEST(Metrics, NoCountIsLostAmongGoroutinesAndThreads) {
  metrics::Registry registry;
  const metrics::Counter jobs = registry.counter("jobs_total", "Jobs.", {.labels = {"kind"}});
  const auto work = [&] {
    for (int i = 0; i < 1000; ++i) jobs.add(1, {std::to_string(i % 100)});
  };
  WaitGroup group;
  for (int i = 0; i < 10; ++i) {
    group.go(work);
    group.go([&] { blocking(work); });
    group.go([&] { EXPECT_THAT(registry.text(), HasSubstr("# TYPE jobs_total counter")); });
  }
  group.wait();
  for (int i = 0; i < 100; ++i) EXPECT_EQ(jobs.value({std::to_string(i)}), 200);
}

TEST(MetricsUnit, AHistogramsTotalIsOverItsSeries) {
  const metrics::Histogram sizes = metrics::Registry().histogram("size", "", {.labels = {"kind"}, .buckets = {1, 10}});
  sizes.observe(1, {"a"});
  for (const double size : {0.5, 20.0}) sizes.observe(size, {"b"});
  EXPECT_EQ(sizes.total().counts, (std::vector<double>{2, 0, 1}));
  EXPECT_EQ(sizes.total().sum, 21.5);
}

TEST(MetricsUnit, AHandleWithLabelsIsThatSeriesAlone) {
  metrics::Registry registry;
  const metrics::Counter jobs = registry.counter("jobs_total", "", {.labels = {"kind"}});
  const metrics::Counter small = jobs.with({"small"});
  small.add(2);
  jobs.add(1, {"small"});
  jobs.add(10, {"large"});
  EXPECT_EQ(small.value(), 3);
  EXPECT_THROW(small.add(1, {"large"}), std::invalid_argument);
  EXPECT_THROW(std::ignore = jobs.with({}), std::invalid_argument);

  const metrics::Gauge level = registry.gauge("level", "", {.labels = {"kind"}});
  level.with({"a"}).set(4);
  EXPECT_EQ(level.value({"a"}), 4);

  const metrics::Histogram sizes = registry.histogram("size", "", {.labels = {"kind"}, .buckets = {1}});
  sizes.with({"a"}).observe(5);
  sizes.observe(7, {"b"});
  EXPECT_EQ(sizes.with({"a"}).total().sum, 5);
}

TEST(MetricsUnit, TheTextIsPrometheussWithUsersWordsEscaped) {
  metrics::Registry registry;
  const metrics::Gauge level = registry.gauge("level", "Two\nlines.", {.labels = {"name"}});
  level.add(5, {"a\"b\\\n"});
  level.set(-1.5, {"a\"b\\\n"});
  const metrics::Histogram sizes = registry.histogram("size", "Sizes.", {.buckets = {1, 10}});
  for (const double size : {1, 2, 20}) sizes.observe(size);
  EXPECT_EQ(registry.text(), R"(# HELP level Two\nlines.
# TYPE level gauge
level{name="a\"b\\\n"} -1.5
# HELP size Sizes.
# TYPE size histogram
size_bucket{le="1"} 1
size_bucket{le="10"} 2
size_bucket{le="+Inf"} 3
size_sum 23
size_count 3
)");
}

TEST(MetricsUnit, SeriesAreBounded) {
  const metrics::Counter visits = metrics::Registry().counter("visits_total", "Visits.", {.labels = {"user"}});
  for (int i = 0; i < 10'500; ++i) visits.add(1, {std::to_string(i)});
  EXPECT_EQ(visits.value({"other"}), 500);
}

TEST(MetricsUnit, MisusePanics) {
  metrics::Registry registry;
  registry.counter("taken", "").add();
  EXPECT_EQ(registry.counter("taken", "").value(), 1);
  EXPECT_ANY_THROW(std::ignore = registry.gauge("taken", ""));
  EXPECT_ANY_THROW(std::ignore = registry.gauge("two words", ""));
  EXPECT_ANY_THROW(std::ignore = registry.histogram("falling", "", {.buckets = {2, 1}}));
  EXPECT_ANY_THROW(registry.counter("taken", "").add(-1));
  EXPECT_ANY_THROW(registry.counter("taken", "").add(1, {"extra"}));
}

TEST(MetricSumUnit, AddsSeriesAndKeepsOnlyTheCountsOfAProcessThatHasGone) {
  const auto text_of = [](double amount) {
    metrics::Registry registry;
    registry.counter("jobs_total", "Jobs.").add(amount);
    registry.gauge("queued", "Jobs that wait.").set(amount);
    return registry.text();
  };
  detail::MetricSum sum;
  sum.add(text_of(1));
  sum.add(text_of(2.5));
  sum.add_without_gauges(text_of(10));
  EXPECT_EQ(sum.text(),
            "# HELP jobs_total Jobs.\n# TYPE jobs_total counter\njobs_total 13.5\n"
            "# HELP queued Jobs that wait.\n# TYPE queued gauge\nqueued 3.5\n");
}

}  // namespace
}  // namespace test
