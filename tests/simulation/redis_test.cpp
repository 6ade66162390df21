#include <dunlin/redis.hpp>

#include <set>

#include "simulation/fake_redis.hpp"

namespace test {
namespace {

DUNLIN_SIMULATION(Redis, UnderFaultsEachCallerLearnsTheTruthAboutItsOwnCommand, .seeds = usual_seeds) {
  FakeRedis server;
  const redis::Client client = must(redis::connect(ctx, "redis://redis"));
  std::map<std::string, Result<std::int64_t>> outcomes;
  with_faults("test", "redis", [&] {
    together(5, [&](std::size_t number) {
      for (std::size_t i = 1; i <= 6; ++i) {
        const std::string key = std::to_string(100 * number + i);
        if (const auto value = client.get(ctx.with_timeout(some_time(10s)), key)) {
          EXPECT_EQ(*value, "value of " + key);
        }
        outcomes.emplace(key, client.incr(ctx.with_timeout(some_time(10s)), key));
        sleep(some_time(100ms));
      }
    });
  });
  sleep(6s);  // a try to connect that a crash has cut short lasts until connect_timeout
  for (const auto& [key, outcome] : outcomes) {
    EXPECT_TRUE(!outcome || *outcome == std::stoi(key)) << key;
    EXPECT_LE(server.counters[key], outcome || redis::outcome_is_unknown(outcome.error()) ? 1 : 0)
        << message_of(outcome);
  }
  EXPECT_OK(client.get(ctx, "afterwards"));
}

DUNLIN_SIMULATION(Redis, ACancelledPopLosesNoElement, .seeds = usual_seeds) {
  constexpr std::size_t elements = 10;
  FakeRedis server;
  const redis::Client client = must(redis::connect(ctx, "redis://redis"));
  std::multiset<std::string> popped;
  together(4, [&](std::size_t number) {
    for (std::size_t i = 0; i < elements; ++i) {
      if (number == 0) {
        sleep(sim::random(10ms));
        server.add(std::to_string(i));
      } else if (const auto element = client.blpop(ctx.with_timeout(some_time(20ms)), "list")) {
        popped.insert(*element);
      } else {
        EXPECT_FALSE(redis::outcome_is_unknown(element.error())) << element.error();
      }
    }
  });
  popped.insert(server.list.begin(), server.list.end());
  EXPECT_THAT(popped, ElementsAre("0", "1", "2", "3", "4", "5", "6", "7", "8", "9"));
}

DUNLIN_SIMULATION(Redis, AHubTellsOfEveryGap, .seeds = usual_seeds) {
  const FakeRedis server;
  std::vector<int> heard;  // zero for a gap
  sim::host("reader", [&](const Context& own) -> Result<> {
    const redis::Client client = DUNLIN_TRY(redis::connect(own, "redis://redis"));
    const http::Hub hub = DUNLIN_TRY(http::Hub::join(own, client.bus("bus")));
    for (http::Subscription news = hub.subscribe({"news"});;) {
      const http::Event event = DUNLIN_TRY(news.recv(own));
      heard.push_back(event.type == "gap" ? 0 : std::stoi(event.data));
    }
  });
  sim::settle();
  const http::Hub hub = must(http::Hub::join(ctx, must(redis::connect(ctx, "redis://redis")).bus("bus")));
  std::vector<int> published;
  with_faults("reader", "redis", [&] {
    for (int number = 1; number <= 20; ++number) {
      if (hub.publish(ctx, "news", std::to_string(number))) published.push_back(number);
      sleep(some_time(200ms));
    }
  });
  sleep(2min);
  sim::stop("reader");
  heard.push_back(21);
  for (const int number : published) {
    const auto after = std::ranges::find_if(heard, [&](int each) { return each >= number; });
    EXPECT_TRUE(*after == number || (after != heard.begin() && after[-1] == 0))
        << number << " is missing from " << testing::PrintToString(heard);
    EXPECT_LE(std::ranges::count(heard, number), 1);
  }
}

}  // namespace
}  // namespace test
