#include "load/schedule.hpp"

#include <numeric>

#include "support/go_test.hpp"

namespace test {
namespace {

TEST(ScheduleUnit, EachRequestIsSentByOneWorker) {
  constexpr std::size_t workers = 7;
  for (const std::size_t connections : {7UZ, 5'000UZ, 1'000'000UZ}) {
    for (const std::size_t total : {1UZ, 300UZ, 9'999UZ, 50'000UZ}) {
      load_tester::Flags flags;
      flags.connections = connections;
      flags.rate = static_cast<double>(total);
      flags.duration = 1s;
      std::vector<std::size_t> sent;
      for (std::size_t worker = 0; worker < workers; ++worker) {
        const load_tester::Schedule schedule(flags, workers, worker);
        for (std::size_t i = 0; i < schedule.size(); ++i) sent.push_back(schedule[i]);
      }
      std::ranges::sort(sent);
      std::vector<std::size_t> all(total);
      std::iota(all.begin(), all.end(), 0);
      EXPECT_EQ(sent, all);
    }
  }
}

}  // namespace
}  // namespace test
