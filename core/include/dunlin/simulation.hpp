/// @file
/// Deterministic simulation: a whole system of services in one thread, on a network and a clock that a seed decides.
/// Include it only in tests.
#pragma once

#include <dunlin/core.hpp>
#include <dunlin/detail/real_things.hpp>

#include <functional>
#include <string_view>

namespace dunlin {

/// Options for `simulate`.
struct SimulationOptions {
  /// How many seeds to run. The environment variable `DUNLIN_SEEDS` overrides this.
  std::uint64_t seeds = 100;
  /// The first of them. With the environment variable `DUNLIN_SEED`, only that seed runs, and it prints every event.
  std::uint64_t first_seed = 1;
  /// A seed fails if it takes longer than this in simulated time.
  Duration time_limit = 24h;
  /// A seed fails if its goroutines take more turns than this.
  std::uint64_t max_steps = 10'000'000;
  /// A seed fails if one goroutine keeps the thread for this long in real time. With `DUNLIN_SEED` there is no limit.
  Duration timeout = 60s;
  /// If set, it is called after each seed, and fails the seed by returning true. This is for a test framework.
  std::function<bool()> has_failed = {};
};

/// What `simulate` returns when every seed has passed.
struct SimulationReport {
  std::uint64_t seeds = 0;        ///< How many seeds ran.
  std::uint64_t events = 0;       ///< How many events they had in all.
  std::uint64_t fingerprint = 0;  ///< A hash of those events. The same seeds of the same program give the same one.
};

/// The detail of an error from `simulate`: `error.find_detail<FailedSeed>()->seed`.
struct FailedSeed {
  std::uint64_t seed = 0;  ///< The seed that failed.
};

namespace detail {
Result<SimulationReport> simulate(const SimulationOptions& options, FunctionRef<Result<>(const Context&)> body,
                                  std::source_location site);
void add_host(std::string_view name, std::function<Result<>(const Context&)> main, std::source_location site);
}  // namespace detail

/// Runs `body` once for each seed, and waits for that. `body` takes a Context or nothing, and returns `void` or
/// `Result<>`. It runs on a host called `test`, and its context is cancelled when it returns.
///
/// One goroutine runs at a time, and the seed decides which goes on at each channel, lock, timer and socket. Time is
/// simulated, and so is every socket. Make all the state of the system inside `body`, so that each seed starts afresh.
///
/// It stops at the first seed that fails, and the error has that seed and its last events. A seed fails if:
/// - `body` or a host returns an error, or a goroutine panics.
/// - The goroutines deadlock, or a goroutine or a socket is still there a minute after the hosts have stopped.
/// - It uses a real socket or thread, or reaches a limit in `options`.
/// - It does not repeat itself. Some seeds are run twice to check that.
///
/// No other runtime may be running in the process.
template <detail::Task F>
[[nodiscard]] Result<SimulationReport> simulate(const SimulationOptions& options, F&& body,
                                                std::source_location site = std::source_location::current()) {
  return detail::simulate(options, [&](const Context& ctx) { return detail::run_task(body, ctx); }, site);
}

}  // namespace dunlin

/// The hosts and the faults of a simulation. These calls panic outside a goroutine of `simulate`, and for a name that
/// is no host's. Only `host`, `stop`, `restart` and `settle` wait.
namespace dunlin::sim {

/// Adds a host, starts `main` on it, and returns once every goroutine is waiting. So by then a server is listening.
///
/// The goroutines that `main` starts, and their sockets, belong to the host. Other hosts reach it by `name`. The
/// context of `main` is cancelled when the body returns, and `main` must then return too. It must own what it captures,
/// or use `stop`.
template <detail::Task F>
void host(std::string_view name, F main, std::source_location site = std::source_location::current()) {
  detail::add_host(
      name, [fn = std::move(main)](const Context& ctx) mutable { return detail::run_task(fn, ctx); }, site);
}

/// Cancels the host's context, as SIGTERM would, and waits until its `main` has returned.
void stop(std::string_view name);

/// Turns the host off. It sends nothing more, so its peers hear only silence. Its context is cancelled and its sockets
/// fail, so that its stacks unwind.
void crash(std::string_view name);

/// Crashes the host unless it was stopped, waits for its `main` to return, and starts that again as `host` does. A peer
/// that uses an old connection then gets a reset.
void restart(std::string_view name);

/// Lets no packet pass between two hosts. TCP delivers its bytes after `heal`, unless it has given up by then.
void partition(std::string_view one, std::string_view other);

/// Lets no packet pass from one host to another. They still pass the other way.
void partition_one_way(std::string_view from, std::string_view to);

/// Ends the partition between two hosts.
void heal(std::string_view one, std::string_view other);

/// Ends every partition.
void heal();

/// Makes each packet between any two hosts take from `least` to `most`. The default is from 50 µs to 1 ms.
void set_latency(Duration least, Duration most);

/// Sets the latency between two hosts, in both directions.
void set_latency(std::string_view one, std::string_view other, Duration least, Duration most);

/// Loses this share of the packets between hosts, from 0 to 1. TCP sends a lost packet again after 200 ms or more.
void lose_packets(double share);

/// Resets every TCP connection between two hosts, at both ends. The bytes that are on their way are lost.
void reset_connections(std::string_view one, std::string_view other);

/// Waits until every other goroutine is parked, and no packet is on its way. It waits at most a second for packets.
void settle();

/// Returns a number from zero to `limit - 1` that follows the seed. Panics if `limit` is zero.
[[nodiscard]] std::uint64_t random(std::uint64_t limit);

/// Returns a length of time from zero to `most` that follows the seed.
[[nodiscard]] Duration random(Duration most);

/// Returns the seed that is running.
[[nodiscard]] std::uint64_t seed();

}  // namespace dunlin::sim

/// Defines a GoogleTest test whose body runs under `simulate`, and has a Context called `ctx`. A failed expectation
/// fails its seed. Fields of SimulationOptions may follow the name.
///
/// ```cpp
/// DUNLIN_SIMULATION(Orders, SurviveACrash, .seeds = 1000) { ... }
/// ```
#define DUNLIN_SIMULATION(suite, name, ...)                                 \
  static void suite##_##name##_body(const ::dunlin::Context& ctx);          \
  TEST(suite, name) {                                                       \
    ::dunlin::SimulationOptions options{__VA_ARGS__};                       \
    options.has_failed = ::testing::Test::HasFailure;                       \
    const auto result = ::dunlin::simulate(options, suite##_##name##_body); \
    if (!result) FAIL() << result.error();                                  \
  }                                                                         \
  static void suite##_##name##_body([[maybe_unused]] const ::dunlin::Context& ctx)
