#include "core/internal/inspect.hpp"

#include "base/director.hpp"
#include "diag/own_thread.hpp"
#include "sched/spawn.hpp"

namespace dunlin::detail {

Duration exit_grace() noexcept {
  return current_scheduler()->config().options.exit_grace;
}

Context runtime_ending() noexcept {
  if (Director* simulation = director) return simulation->ending();
  return current_scheduler()->ending();
}

SchedulerView view_scheduler() {
  Scheduler& scheduler = *current_scheduler();
  SchedulerView view{
      .processors = {},
      .global_queue = scheduler.global_queue().size() + scheduler.lobby().size(),
      .preempted_queue = scheduler.preempted().size() + scheduler.deferred().size() + scheduler.stampede().size()};
  for (std::size_t index = 0; index < scheduler.procs(); ++index) {
    Processor& processor = scheduler.processor(index);
    view.processors.push_back({.queued = processor.queued(),
                               .cpu_time = processor.cpu_meter().total(),
                               .runs = processor.counters().ticks.load(std::memory_order_relaxed),
                               .steals = processor.counters().steals.load(std::memory_order_relaxed)});
  }
  return view;
}

Census take_census() {
  Scheduler& scheduler = *current_scheduler();
  std::array<std::size_t, activity_names.size()> counts{};
  on_own_thread(scheduler, [&] {
    scheduler.registry().for_each(
        [&](Goroutine& goroutine) { ++counts[std::to_underlying(goroutine.activity.load())]; });
  });
  Census census;
  for (std::size_t activity = std::to_underlying(Activity::runnable); activity < counts.size(); ++activity) {
    if (counts[activity] != 0) census[activity_names[activity]] = counts[activity];
  }
  return census;
}

}  // namespace dunlin::detail
