#include "diag/survey.hpp"

#include <map>
#include <queue>
#include <thread>

#include "base/clock.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration wait_for_one_thread = 100ms;
constexpr Duration wait_for_all_threads = 2s;

/// In an overload, a hundred thousand requests may be slow.
class OldestFew {
 public:
  /// Whether `start` is among the earliest so far.
  bool admits(TimePoint start) {
    if (now() - start < slow_request || (starts_.size() == most_requests_shown && start >= starts_.top())) return false;
    if (starts_.size() == most_requests_shown) starts_.pop();
    starts_.push(start);
    return true;
  }

 private:
  std::priority_queue<TimePoint> starts_;
};

/// A thread that is being preempted is in the runtime for a moment, and often loses its CPU just there, to the thread
/// that takes its P. So this waits for a thread that can run, while it has the same goroutine.
bool is_in_user_code(Machine& machine, std::uint64_t goroutine_id, TimePoint limit) {
  while (machine.in_runtime() && !machine.is_suspended()) {
    if (goroutine_id == 0 || machine.is_at_home() || machine.goroutine_id() != goroutine_id || real_now() > limit)
      return false;
    if (!machine.probe().is_runnable()) return machine.is_suspended();
    std::this_thread::sleep_for(50us);
  }
  return true;
}

/// By goroutine, for those whose threads are in user code.
std::map<std::uint64_t, Sighting> survey_threads(Scheduler& scheduler, Interest interest, OldestFew& oldest) {
  static std::mutex one_survey;
  const std::scoped_lock lock(one_survey);
  std::map<std::uint64_t, Sighting> found;
  const TimePoint limit = real_now() + wait_for_all_threads;
  for (Machine* machine : scheduler.machines().machines()) {
    const std::uint64_t id = machine->goroutine_id();
    const Duration patience = interest == Interest::waiting ? 0s : wait_for_one_thread;
    if (!is_in_user_code(*machine, id, std::min(limit, real_now() + patience))) continue;
    const bool is_blocked = !machine->is_suspended() && !machine->probe().is_runnable();
    if (interest == Interest::waiting && !is_blocked) continue;
    Sighting seen{.activity = is_blocked                ? "blocking its thread"
                              : machine->is_suspended() ? "preempted"
                                                        : "running",
                  .route = machine->culprit().label(),
                  .is_waiting = is_blocked};
    if (Incident request = incident_on(*machine); !request.method.empty()) {
      seen.request_start = request.start;
      if (interest == Interest::slow_requests && oldest.admits(request.start))
        seen.request = std::make_shared<Incident>(std::move(request));
    }
    if (interest == Interest::slow_requests && !seen.request) continue;
    seen.stack = machine->backtrace(std::min(limit, real_now() + wait_for_one_thread));
    if (machine->goroutine_id() == id) found.emplace(id, std::move(seen));
  }
  return found;
}

/// For one that is held.
void look_at_parked(const Goroutine& goroutine, Interest interest, OldestFew& oldest, Sighting& seen) {
  if (goroutine.on_thread.load(std::memory_order_acquire) || goroutine.fiber == nullptr) return;
  seen.route = goroutine.culprit().label();
  seen.is_waiting = true;
  if (const RequestNote* note = goroutine.fiber->note) {
    seen.request_start = note->start;
    if (interest == Interest::slow_requests && !note->is_answered && oldest.admits(note->start))
      seen.request = std::make_shared<Incident>(incident_of(goroutine));
  }
  if (interest != Interest::slow_requests || seen.request) seen.stack = goroutine.fiber->backtrace();
}

}  // namespace

void survey(Scheduler& scheduler, Interest interest, FunctionRef<void(const Goroutine&, const Sighting&)> visit) {
  OldestFew oldest;
  const std::map<std::uint64_t, Sighting> on_threads = survey_threads(scheduler, interest, oldest);
  scheduler.registry().for_each([&](Goroutine& goroutine) {
    if (interest != Interest::all && goroutine.activity.load() == Activity::hibernating) return;
    const bool held = goroutine.hold();
    Sighting seen{.activity = activity_names[std::to_underlying(goroutine.activity.load())]};
    if (held) {
      look_at_parked(goroutine, interest, oldest, seen);
      goroutine.let_go();
    } else if (const auto found = on_threads.find(goroutine.id.load()); found != on_threads.end()) {
      seen = found->second;
    } else if (goroutine.activity.load() != Activity::preempted) {
      seen.activity = goroutine.on_thread.load() ? "running" : "runnable";
    }
    if (interest == Interest::all || (interest == Interest::waiting ? seen.is_waiting : seen.request != nullptr)) {
      visit(goroutine, seen);
    }
  });
}

}  // namespace dunlin::detail
