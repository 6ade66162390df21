// A timeline as Perfetto reads it: a track for each thread, and a slice for each time that a goroutine ran.

#include <unistd.h>

#include "base/log_format.hpp"
#include "core/internal/profiles.hpp"
#include "diag/own_thread.hpp"
#include "sched/spawn.hpp"
#include "sched/timeline.hpp"

namespace dunlin::detail {
namespace {

struct OpenSlice {
  const TimelineEvent* begin = nullptr;
  OriginId route = 0;
};

void append_slice(fmt::appender out, const OpenSlice& slice, const TimelineEvent& end) {
  const auto microseconds = [](Duration time) { return std::chrono::duration<double, std::micro>(time).count(); };
  const std::string route = name_of_route(slice.route);
  const std::string_view why = end.kind == TimelineEvent::Kind::route ? "next request"
                               : end.why == Activity::dead            ? "ended, or hibernating"
                                                                      : activity_names.at(std::to_underlying(end.why));
  fmt::format_to(out, R"(,{{"ph":"X","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"name":)", getpid(), end.thread,
                 microseconds(slice.begin->time.time_since_epoch()), microseconds(end.time - slice.begin->time));
  append_json_string(out, route.empty() ? "goroutine" : route);
  fmt::format_to(out, R"(,"args":{{"goroutine":{},"P":{},"then":"{}"}}}})", slice.begin->goroutine,
                 slice.begin->processor, why);
}

std::string as_chrome_trace(std::span<const TimelineEvent> events) {
  using enum TimelineEvent::Kind;
  fmt::memory_buffer text;
  const fmt::appender out(text);
  fmt::format_to(out, R"({{"traceEvents":[{{"ph":"M","pid":{},"name":"process_name","args":{{"name":"dunlin"}}}})",
                 getpid());
  std::map<std::int32_t, OpenSlice> by_thread;
  for (const TimelineEvent& event : events) {
    const TimelineEvent::Kind kind = event.kind.load(std::memory_order_acquire);
    if (kind == unwritten) continue;
    OpenSlice& slice = by_thread[event.thread];
    if (kind == route && slice.begin != nullptr && slice.route <= Origin::unnamed) {
      slice.route = event.route;
      continue;
    }
    if (slice.begin != nullptr) append_slice(out, slice, event);
    slice = kind == stop ? OpenSlice() : OpenSlice{&event, event.route};
  }
  return fmt::to_string(text) + "]}";
}

}  // namespace

Result<std::string> record_scheduler(const Context& until) {
  static constinit std::atomic<bool> is_under_way{false};
  if (is_under_way.exchange(true)) return fail(Errc::full, "another recording is under way");
  const Defer done([] { is_under_way = false; });
  std::string text;
  on_own_thread(*current_scheduler(), [&] {
    start_timeline();
    until.wait();
    text = as_chrome_trace(stop_timeline());
  });
  return text;
}

}  // namespace dunlin::detail
