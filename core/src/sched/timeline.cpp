#include "sched/timeline.hpp"

#include "base/clock.hpp"
#include "sched/machine.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t timeline_capacity = 500'000;

// It is never freed, since a thread may be stopped in the middle of an event for any time.
constinit std::atomic<TimelineEvent*> timeline_events{nullptr};
constinit std::atomic<std::size_t> timeline_size{0};

}  // namespace

constinit std::atomic<bool> records_timeline{false};

void add_to_timeline(TimelineEvent::Kind kind, const Machine& machine, const Goroutine* left) noexcept {
  const std::size_t place = timeline_size++;
  if (place >= timeline_capacity) {
    records_timeline = false;
    return;
  }
  const Culprit culprit = machine.culprit();
  TimelineEvent& event = timeline_events.load()[place];
  event.time = real_now();
  event.goroutine = culprit.goroutine;
  event.thread = machine.probe().id();
  event.processor =
      machine.processor() != nullptr ? static_cast<std::int16_t>(machine.processor()->index()) : std::int16_t{-1};
  event.route = culprit.route;
  event.why = left != nullptr ? left->activity.load(std::memory_order_relaxed) : Activity::dead;
  event.kind.store(kind, std::memory_order_release);
}

void start_timeline() {
  if (timeline_events == nullptr) timeline_events = new TimelineEvent[timeline_capacity]();
  for (TimelineEvent& event : std::span(timeline_events.load(), std::min(timeline_size.load(), timeline_capacity))) {
    event.kind = TimelineEvent::Kind::unwritten;
  }
  timeline_size = 0;
  records_timeline = true;
}

std::span<const TimelineEvent> stop_timeline() noexcept {
  records_timeline = false;
  return {timeline_events.load(), std::min(timeline_size.load(), timeline_capacity)};
}

}  // namespace dunlin::detail
