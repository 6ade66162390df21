// The rule for shedding load: on a simulated clock, and in a pool.
#include "core/internal/triage.hpp"

#include <deque>

#include "core/internal/gate.hpp"
#include "support/go_test.hpp"

namespace test {
namespace {

using detail::Triage;

/// One server. By default it takes 2 ms for each request, and so can serve 500 a second.
class SimulatedQueue {
 public:
  /// Requests come evenly, beginning where the last call ended.
  void offer(int count, Duration length, bool may_be_refused = true) {
    for (int i = 0; i < count; ++i) {
      Triage::Member& member = members_.emplace_back();
      member.since = offered_until_ + length * i / count;
      member.may_be_refused = may_be_refused;
    }
    offered_until_ += length;
  }

  void pause(Duration length) { clock_ += length; }

  void run(Duration length = 1h) {
    for (const TimePoint end = clock_ + length; clock_ < end;) {
      while (arrived_ != members_.size() && members_[arrived_].since <= clock_) queue_.add(members_[arrived_++]);
      detail::List<Triage::Member> refusals;
      queue_.review(clock_, refusals);
      while (const Triage::Member* member = refusals.pop_front()) refused.push_back(member->since);
      const Triage::Member* chosen = queue_.next(clock_);
      if (chosen == nullptr && arrived_ == members_.size()) return;
      if (chosen != nullptr) waits.push_back(clock_ - chosen->since);
      clock_ = chosen != nullptr ? clock_ + service_time : members_[arrived_].since;
    }
  }

  static constexpr TimePoint start{1h};
  Duration service_time = 2ms;
  std::vector<Duration> waits;     // of those who were served
  std::vector<TimePoint> refused;  // when they came

 private:
  Triage queue_;
  std::deque<Triage::Member> members_;
  std::size_t arrived_ = 0;
  TimePoint offered_until_ = start;
  TimePoint clock_ = start;
};

TEST(TriageUnit, AnOverloadIsServedAtCapacityAndInTimeAndThenForgotten) {
  for (const int factor : {2, 5}) {
    SimulatedQueue queue;
    queue.offer(factor * 15'000, 30s);
    queue.offer(1000, 4s);
    queue.run();
    EXPECT_GE(queue.waits.size(), 15'900U);
    EXPECT_LT(std::ranges::max(queue.refused), SimulatedQueue::start + 30s);
    std::ranges::sort(queue.waits);
    EXPECT_LE(queue.waits[queue.waits.size() * 99 / 100], 200ms);
  }
}

TEST(TriageUnit, SoIsOneThatComesInWaves) {
  for (const Duration period : {50ms, 100ms, 250ms}) {
    SimulatedQueue queue;
    for (Duration offered = 0s; offered < 30s; offered += period) {
      queue.offer(static_cast<int>(period / 1ms), 0s);
      queue.offer(0, period);
    }
    queue.run();
    EXPECT_LT(std::ranges::max(queue.waits), 1s);
  }
}

TEST(TriageUnit, SoIsThatOfASlowServer) {
  SimulatedQueue queue;
  queue.service_time = 50ms;
  queue.offer(1200, 30s);
  queue.run(2s);
  EXPECT_FALSE(queue.refused.empty());
}

TEST(TriageUnit, ABurstIsServedWhole) {
  SimulatedQueue queue;
  queue.offer(1500, 100ms);
  queue.offer(2500, 10s);
  queue.run();
  EXPECT_EQ(queue.waits.size(), 4000U);
}

TEST(TriageUnit, WhatCameInAPauseIsServedWhole) {
  SimulatedQueue queue;
  queue.offer(5000, 20s);
  queue.run(1s);
  queue.pause(3s);
  queue.run();
  EXPECT_EQ(queue.waits.size(), 5000U);
}

TEST(TriageUnit, SomeAreNeverRefused) {
  SimulatedQueue queue;
  queue.offer(10'000, 4s, false);
  queue.run();
  EXPECT_EQ(queue.waits.size(), 10'000U);
}

/// Calls come at five times what the pool can do. Returns how many were refused.
int overload_a_pool(const Context& ctx) {
  WorkerPool pool({.workers = 1, .queue = 0});
  std::atomic<int> refused = 0;
  WaitGroup callers;
  for (int i = 0; i < 1000; ++i) {
    callers.go([&] {
      const Result<> done = pool.call(ctx, [] { sleep(10ms); });
      EXPECT_TRUE(done || done.error() == Errc::full);
      refused += done ? 0 : 1;
    });
    sleep(2ms);
  }
  callers.wait();
  return refused;
}

DUNLIN_TEST(Triage, APoolRefusesOnlyThoseWhoWaitForAClient, .runtime = {.procs = 1}, .fake_clock = true) {
  const Context of_a_handler = ctx.with_value(detail::drain_key, Context());
  EXPECT_THAT(overload_a_pool(of_a_handler), AllOf(testing::Gt(750), testing::Le(800)));
  EXPECT_EQ(overload_a_pool(of_a_handler.without_cancel()), 0);
  EXPECT_EQ(overload_a_pool(ctx), 0);
}

}  // namespace
}  // namespace test
