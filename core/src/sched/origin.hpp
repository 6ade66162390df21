// Where work comes from: a route, or a line that starts goroutines. What one piece of work did to its thread says what
// the next from there will do.
#pragma once

#include <dunlin/core/time.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <source_location>

#include "core/internal/request_scope.hpp"

namespace dunlin::detail {

struct TlsVariable;

/// Any thread may use it, and it is never freed. Its fields are hints, in no order with anything else.
struct Origin {
  /// Of a request that has yet to be routed, or of a route that found the table full.
  static constexpr OriginId unnamed = 1;

  /// It neither waits nor allocates.
  static Origin& of(OriginId route, std::source_location site) noexcept;

  /// Its work has held a thread without a P, lately.
  [[nodiscard]] bool hogs(TimePoint moment) const noexcept {
    return moment < hogs_until.load(std::memory_order_relaxed);
  }
  void note_hogging(TimePoint moment) noexcept;

  /// Its work is holding one thread after another, by blocking it or by computing.
  [[nodiscard]] bool stampedes(TimePoint moment) const noexcept {
    return moment < stampedes_until.load(std::memory_order_relaxed);
  }
  /// For a monitor.
  void note_block(TimePoint moment) noexcept;

  /// One of a route's requests has used up a time slice. If no other has begun since the last that did, the route seems
  /// to have no quick ones, and it stampedes.
  void suspect_long_runs(TimePoint moment) noexcept;
  void note_request() noexcept {
    const std::uint8_t count = requests_since_long_run.load(std::memory_order_relaxed);
    if (count < 2) requests_since_long_run.store(count + 1, std::memory_order_relaxed);
  }

  /// One of its goroutines has been preempted lately.
  [[nodiscard]] bool runs_long(TimePoint moment) const noexcept {
    return moment < runs_long_until.load(std::memory_order_relaxed);
  }

  /// Whether its requests take, on average, several times as long as a refusal. If not, refusing them would gain
  /// little.
  [[nodiscard]] bool is_costly() const noexcept {
    return excess_cost.load(std::memory_order_relaxed) > most_excess / 2;
  }
  /// The sum rests at one end of its range, so the Ps seldom write it.
  void note_cost(Duration taken) noexcept {
    const Duration before = excess_cost.load(std::memory_order_relaxed);
    const Duration sum = std::clamp(before + std::min(taken, most_excess / 8) - cheap_request, Duration(), most_excess);
    if (sum != before) excess_cost.store(sum, std::memory_order_relaxed);
  }

  /// An average of the CPU time of its requests, if they take it after a park. One odd request hardly moves it.
  void note_hidden_cost(Duration taken) noexcept {
    const Duration before = hidden_cost.load(std::memory_order_relaxed);
    hidden_cost.store((3 * before + std::min(taken, 2 * before + 1ms)) / 4, std::memory_order_relaxed);
  }
  /// Metering takes four system calls or more. So a route that has shown no such cost is only sampled.
  [[nodiscard]] bool is_due_for_metering() noexcept {
    return hidden_cost.load(std::memory_order_relaxed) >= cheap_request ||
           turns.fetch_add(1, std::memory_order_relaxed) % 32 == 0;
  }

  static constexpr Duration cheap_request = 50us;
  static constexpr Duration most_excess = 8ms;

  std::atomic<const void*> site{nullptr};
  const char* name = nullptr;  // a route's
  std::atomic<TimePoint> hogs_until{TimePoint()};
  std::atomic<TimePoint> stampedes_until{TimePoint()};
  std::atomic<TimePoint> runs_long_until{TimePoint()};
  std::atomic<Duration> excess_cost{Duration()};
  std::atomic<Duration> hidden_cost{Duration()};
  std::atomic<TimePoint> last_block{TimePoint()};
  std::atomic<const TlsVariable*> thread_local_used{nullptr};
  std::atomic<unsigned> blocks_in_a_row{0};
  std::atomic<bool> is_critical{false};
  std::atomic<bool> mostly_waits{false};                 // its last metered request took little CPU time
  std::atomic<std::uint8_t> requests_since_long_run{0};  // it stops at two
  std::atomic<std::uint8_t> turns{0};                    // given by the lobby
  std::atomic<bool> has_parked{false};
  std::atomic<bool> has_ended{false};
  std::atomic<bool> was_reported{false};  // for its use of a thread-local
};

/// Empty for what is not a route.
[[nodiscard]] inline const char* name_of_route(OriginId route) noexcept {
  return route > Origin::unnamed ? Origin::of(route, {}).name : "";
}

/// Formats as "GET /users/{id} (goroutine 7)", or "goroutine 7, started at main.cpp:12,".
struct Culprit {
  std::uint64_t goroutine = 0;
  std::source_location site;
  OriginId route = 0;
  OriginId started_for = 0;

  /// The route that a profile charges.
  [[nodiscard]] OriginId label() const noexcept { return route != 0 ? route : started_for; }
  [[nodiscard]] Origin& origin() const noexcept { return Origin::of(route, site); }
};

}  // namespace dunlin::detail

template <>
struct fmt::formatter<dunlin::detail::Culprit> : fmt::formatter<std::string_view> {
  static auto format(const dunlin::detail::Culprit& culprit, fmt::format_context& out) {
    if (const char* name = culprit.origin().name)
      return fmt::format_to(out.out(), "{} (goroutine {})", name, culprit.goroutine);
    return fmt::format_to(out.out(), "goroutine {}, started at {}:{},", culprit.goroutine, culprit.site.file_name(),
                          culprit.site.line());
  }
};
