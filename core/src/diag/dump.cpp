// Listing goroutines without stopping the world. A parked one is held for the moment that it takes to walk its stack.
// One that computes is interrupted, and walks its own; that of one which blocks its thread is read from outside.

#include "diag/dump.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "core/internal/inspect.hpp"
#include "diag/own_thread.hpp"
#include "sched/scheduler.hpp"
#include "sched/spawn.hpp"

namespace dunlin {
namespace detail {
namespace {

constexpr std::size_t ids_shown = 5;
constexpr Duration wait_for_one_thread = 100ms;
constexpr Duration wait_for_all_threads = 2s;

struct Doing {
  std::string_view activity;
  Backtrace stack;
  OriginId route = 0;

  friend auto operator<=>(const Doing&, const Doing&) = default;
};

/// What goroutines must share to be one entry.
struct Likeness {
  std::uint_least32_t line;
  std::string_view file;
  Doing doing;

  friend auto operator<=>(const Likeness&, const Likeness&) = default;
};

struct Crowd {
  void add(std::uint64_t id, Birthday age) {
    if (count++ < ids_shown) ids.push_back(id);
    youngest = std::min(youngest, age);
    oldest = std::max(oldest, age);
  }

  std::size_t count = 0;
  std::vector<std::uint64_t> ids;
  Birthday youngest = Birthday::max();
  Birthday oldest = Birthday::zero();
};

/// By goroutine, for those whose threads are in user code.
std::map<std::uint64_t, Doing> survey_threads(Scheduler& scheduler) {
  static std::mutex one_survey;
  const std::scoped_lock lock(one_survey);
  std::map<std::uint64_t, Doing> found;
  const TimePoint limit = real_now() + wait_for_all_threads;
  for (Machine* machine : scheduler.machines().machines()) {
    const std::uint64_t id = machine->goroutine_id();
    if (machine->in_runtime() && !machine->is_suspended()) continue;
    Doing doing{.activity = machine->probe().is_runnable() ? "running" : "blocking its thread", .stack = {}};
    if (machine->is_suspended()) doing.activity = "preempted";
    doing.stack = machine->backtrace(std::min(limit, real_now() + wait_for_one_thread));
    doing.route = machine->culprit().route;
    if (machine->goroutine_id() == id) found.emplace(id, doing);
  }
  return found;
}

Doing look_at(Goroutine& goroutine, const std::map<std::uint64_t, Doing>& on_threads) noexcept {
  const bool held = goroutine.hold();
  Doing doing{.activity = activity_names[std::to_underlying(goroutine.activity.load())], .stack = {}};
  if (held) {
    if (!goroutine.on_thread.load(std::memory_order_acquire) && goroutine.fiber != nullptr) {
      doing.stack = goroutine.fiber->backtrace();
      doing.route = goroutine.route;
    }
    goroutine.let_go();
  } else if (const auto found = on_threads.find(goroutine.id.load()); found != on_threads.end()) {
    doing = found->second;
  } else if (goroutine.activity.load() != Activity::preempted) {
    doing.activity = goroutine.on_thread.load() ? "running" : "runnable";
  }
  return doing;
}

std::string describe(const Likeness& likeness, Crowd crowd) {
  const auto seconds = [](Birthday age) { return fmt::format("{}.{}s", age.count() / 10, age.count() % 10); };
  const std::string ages =
      seconds(crowd.youngest) + (crowd.oldest != crowd.youngest ? " to " + seconds(crowd.oldest) : "");
  std::ranges::sort(crowd.ids);
  const std::string who = crowd.count == 1
                              ? fmt::format("goroutine {}", crowd.ids.front())
                              : fmt::format("{} goroutines ({}{})", crowd.count, fmt::join(crowd.ids, ", "),
                                            crowd.count > ids_shown ? ", ..." : "");
  const OriginId route = likeness.doing.route;
  const std::string task = route > Origin::unnamed ? fmt::format(", serving {}", Origin::of(route, {}).name) : "";
  return fmt::format("\n{} [{}]{}, age {}, started at {}:{}{}\n", who, likeness.doing.activity, task, ages,
                     likeness.file, likeness.line, likeness.doing.stack.describe());
}

}  // namespace

std::string dump(Scheduler& scheduler, std::optional<std::source_location> only_from) {
  const std::map<std::uint64_t, Doing> on_threads = survey_threads(scheduler);
  std::map<Likeness, Crowd> crowds;
  std::size_t total = 0;
  scheduler.registry().for_each([&](Goroutine& goroutine) {
    const std::source_location site = goroutine.site.load();
    if (only_from && (site.line() != only_from->line() || site.file_name() != only_from->file_name())) return;
    const Birthday born = goroutine.born.load();
    Crowd& crowd = crowds[{.line = site.line(), .file = site.file_name(), .doing = look_at(goroutine, on_threads)}];
    crowd.add(goroutine.id.load(), to_birthday(real_now()) - born);
    ++total;
  });

  std::multimap<std::size_t, std::string, std::greater<>> largest_first;
  for (const auto& [likeness, crowd] : crowds) largest_first.emplace(crowd.count, describe(likeness, crowd));
  std::string text = fmt::format("goroutines: {}\n", total);
  for (const auto& entry : largest_first) text += entry.second;
  return text;
}

namespace {

std::string dump_and_park(Scheduler& scheduler, std::optional<std::source_location> only_from) {
  try {
    std::string text;
    on_own_thread(scheduler, [&] { text = dump(scheduler, only_from); });
    return text;
  } catch (const std::system_error& error) {
    return fmt::format("cannot start a thread for the goroutine dump: {}\n", error.what());
  }
}

}  // namespace

std::string dump_goroutines_started_at(std::source_location site) {
  return dump_and_park(*current_scheduler(), site);
}

}  // namespace detail

std::string dump_goroutines() {
  if (detail::Scheduler* scheduler = detail::current_scheduler()) return detail::dump_and_park(*scheduler, {});
  std::string text = "goroutines: 0\n";
  detail::Scheduler::with_the_only([&](detail::Scheduler& only) { text = detail::dump(only); });
  return text;
}

}  // namespace dunlin
