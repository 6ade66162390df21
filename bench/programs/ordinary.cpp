// dunlin-ordinary: what standard locks, thread-locals and blocking calls cost in a goroutine, on one P.

#include <dunlin/core.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <vector>

using namespace dunlin;

namespace {

constexpr int rounds = 9;

[[gnu::used]] thread_local int turns = 0;

/// The median of the rounds, in nanoseconds for each of the `count` operations that `round` makes.
template <class Round>
double cost_of(int count, Round round) {
  std::vector<double> costs;
  for (int i = 0; i < rounds; ++i) {
    const TimePoint start = now();
    round(count);
    costs.push_back(static_cast<double>((now() - start).count()) / count);
  }
  std::ranges::sort(costs);
  return costs[rounds / 2];
}

double cost_of_lock(void* library) {
  constexpr int count = 100'000;
  auto* const lock = reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(library, "pthread_mutex_lock"));
  auto* const unlock = reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(library, "pthread_mutex_unlock"));
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const TimePoint start = now();
  for (int i = 0; i < count; ++i) {
    lock(&mutex);
    unlock(&mutex);
  }
  return static_cast<double>((now() - start).count()) / count;
}

/// The median of many short turns beside libc's own, since the difference is smaller than a machine's drift.
double extra_cost_of_lock() {
  std::vector<double> extras(501);
  for (double& extra : extras) extra = cost_of_lock(RTLD_DEFAULT) - cost_of_lock(RTLD_NEXT);
  std::ranges::sort(extras);
  return extras[extras.size() / 2];
}

/// Of a wait for a channel, in a goroutine that makes it inside `around`.
template <class Around>
double cost_of_wait(int waits, Around around, std::source_location site = std::source_location::current()) {
  return cost_of(waits, [&](int count) {
    const Chan<int> there;
    const Chan<int> back;
    const auto wait_over_and_over = [&] {
      for (int i = 0; i < count; ++i) {
        there.send(1);
        std::ignore = back.recv();
      }
      there.close();
    };
    WaitGroup both;
    both.go([&] {
      while (there.recv()) back.send(1);
    });
    both.go([&] { around(wait_over_and_over); }, site);
  });
}

/// The 99th percentile of a sleep of 1 ms, in milliseconds, while 5,000 goroutines each block a thread.
double sleep_beside_a_burst() {
  constexpr int blockers = 5000;
  std::atomic<int> finished = 0;
  std::vector<Duration> sleeps;
  WaitGroup group;
  for (int i = 0; i < blockers; ++i) {
    group.go([&] {
      usleep(100'000);
      ++finished;
    });
  }
  while (finished < blockers) {
    const TimePoint start = now();
    sleep(1ms);
    sleeps.push_back(now() - start);
  }
  std::ranges::sort(sleeps);
  return std::chrono::duration<double, std::milli>(sleeps[sleeps.size() * 99 / 100]).count();
}

}  // namespace

int main() {
  const auto plainly = [](auto waits) { waits(); };
  const auto show = [](std::string_view what, double figure) { fmt::print("{:>9.1f} {}\n", figure, what); };
  set_log_sink([](const LogEntry& /*entry*/) {});

  const int status = run({.procs = 1, .thread_locals_are_harmless = true}, [&] {
    show("ns: what counting adds to a lock and an unlock", extra_cost_of_lock());
    show("ns: a round trip over two channels", cost_of_wait(1'000'000, plainly));
    show("ns: the same, holding a std::mutex", cost_of_wait(10'000, [](auto waits) {
           std::mutex mutex;
           const std::scoped_lock lock(mutex);
           waits();
         }));
    show("ms: p99 of a 1 ms sleep, beside 5,000 calls of usleep", sleep_beside_a_burst());
  });
  return status + run({.procs = 1}, [&] {
           show("ns: a round trip, in a program that has a thread_local", cost_of_wait(100'000, plainly));
           show("ns: the same, in a goroutine that uses it", cost_of_wait(10'000, [](auto waits) {
                  ++turns;
                  waits();
                }));
         });
}
