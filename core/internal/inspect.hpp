// What the live page shows of the caller's runtime. Nothing is stopped, so the figures are of slightly different
// moments.
#pragma once

#include <dunlin/core/context.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "core/internal/incidents.hpp"

namespace dunlin::detail {

struct ProcessorView {
  std::size_t queued;
  Duration cpu_time;
  std::uint64_t runs;
  std::uint64_t steals;
};

struct SchedulerView {
  std::vector<ProcessorView> processors;
  std::size_t global_queue = 0;     // with the lobby
  std::size_t preempted_queue = 0;  // with those that were queued behind them
};

/// For a goroutine.
[[nodiscard]] SchedulerView view_scheduler();

/// How many goroutines there are of each activity.
using Census = std::map<std::string_view, std::size_t>;

/// For a goroutine. It parks for a time that grows with their number, and throws if it cannot have a thread.
[[nodiscard]] Census take_census();

/// The oldest first. It parks and throws as `take_census` does.
[[nodiscard]] std::vector<Incident> slow_requests_in_flight();

/// As `dump_goroutines`, of those alone.
[[nodiscard]] std::string dump_goroutines_started_at(std::source_location site);

/// That of the runtime's Options.
[[nodiscard]] Duration exit_grace() noexcept;

/// Ends when the runtime begins to wait for its last goroutines. It is for those that the program does not know of.
[[nodiscard]] Context runtime_ending() noexcept;

}  // namespace dunlin::detail
