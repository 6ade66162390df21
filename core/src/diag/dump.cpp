#include "diag/dump.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "core/internal/inspect.hpp"
#include "diag/own_thread.hpp"
#include "diag/survey.hpp"
#include "sched/spawn.hpp"
#include "sched/true_site.hpp"

namespace dunlin {
namespace detail {
namespace {

constexpr std::size_t ids_shown = 5;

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

std::string describe(Likeness likeness, Crowd crowd) {
  if (const StackFrame* frame = TrueSite::of(crowd.ids.front())) {
    likeness.file = frame->file;
    likeness.line = static_cast<std::uint_least32_t>(frame->line);
  }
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
  std::map<Likeness, Crowd> crowds;
  std::size_t total = 0;
  survey(scheduler, Interest::all, [&](const Goroutine& goroutine, const Sighting& seen) {
    const std::source_location site = goroutine.site.load();
    if (only_from && (site.line() != only_from->line() || site.file_name() != only_from->file_name())) return;
    // A connection may be far older than its request.
    const Birthday age = seen.request_start != never
                             ? std::chrono::duration_cast<Birthday>(std::max(now() - seen.request_start, Duration()))
                             : to_birthday(real_now()) - goroutine.born.load();
    crowds[{.line = site.line(), .file = site.file_name(), .doing = {seen.activity, seen.stack, seen.route}}].add(
        goroutine.id.load(), age);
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
