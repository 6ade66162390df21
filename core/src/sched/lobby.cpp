#include "sched/lobby.hpp"

#include <mutex>
#include <ranges>

#include "base/clock.hpp"
#include "sched/park.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

/// A request that has waited less than this shows no queue worth managing.
constexpr Duration notable_wait = 5ms;
/// The same for a route such as a proxy's, to which a turn in the lobby would add a good part of its own cost.
constexpr Duration notable_wait_of_light_route = 50ms;

constexpr Duration longest_booking_ahead = 10ms;

/// Other work takes CPU time that nobody books. So bookings grow while a P stays behind: by their own length in this
/// time, up to a bound.
constexpr Duration time_to_double_bookings = 500ms;
constexpr Duration longest_counted_lag = 7 * time_to_double_bookings;

/// With this many for each P, the preempted wait 100 ms for each slice.
constexpr std::size_t crowd_of_preempted = 10;
constexpr Duration longest_crowd = 500ms;

Goroutine* goroutine_in_request() noexcept {
  const Machine* machine = Machine::current();
  Goroutine* goroutine = machine != nullptr ? machine->goroutine() : nullptr;
  return goroutine != nullptr && goroutine->route != 0 ? goroutine : nullptr;
}

}  // namespace

void Lobby::add(Guest& guest, std::size_t level) noexcept {
  const std::scoped_lock lock(lock_);
  queues_[level].add(guest);
  bump(size_);
}

Parker* Lobby::admit(Duration behind, ReadyList& refused) noexcept {
  const TimePoint moment = now();
  const TimePoint real_moment = real_now();
  List<Triage::Member> members;
  const Triage::Member* chosen = nullptr;
  const std::scoped_lock lock(lock_);
  const bool is_open = booked_until_ <= real_moment + longest_booking_ahead;
  // While one level clears a burst, those below it get no turns, but are not overloaded.
  bool is_held_up = false;
  for (Triage& queue : queues_ | std::views::reverse) {
    if (is_held_up) queue.restart_trial(moment);
    queue.review(moment, members);
    is_held_up = is_held_up || queue.has_stale();
    if (chosen == nullptr && (is_open || &queue == &queues_.back())) chosen = queue.next(moment);
  }
  if (chosen != nullptr) {
    const Duration booking = static_cast<const Guest*>(chosen)->booking;
    const auto extra = booking * (1.0 * std::min(behind, longest_counted_lag) / time_to_double_bookings);
    booked_until_ = std::max(booked_until_, real_moment) + booking + duration_cast<Duration>(extra);
  }
  while (const Triage::Member* member = members.pop_front()) refused.push(*member->parker);
  size_.store(size() - refused.size() - (chosen != nullptr ? 1 : 0), std::memory_order_relaxed);
  return chosen != nullptr ? chosen->parker : nullptr;
}

bool Lobby::long_runs_pile_up(bool finds_a_crowd, TimePoint moment) noexcept {
  if (!finds_a_crowd) return false;
  const std::scoped_lock lock(lock_);
  if (moment - std::exchange(crowd_last_seen_, moment) > longest_crowd) crowd_first_seen_ = moment;
  return moment - crowd_first_seen_ > longest_crowd;
}

bool must_wait_for_turn(OriginId route, Duration waited) noexcept {
  const Goroutine* goroutine = goroutine_in_request();
  if (goroutine == nullptr || is_simulated()) return false;  // the lobby goes by real CPU time
  const Origin& origin = Origin::of(route, goroutine->site.load(std::memory_order_relaxed));
  if (origin.stampedes(TimePoint()) || origin.runs_long(TimePoint())) [[unlikely]] {
    if (const TimePoint moment = real_now(); origin.stampedes(moment) || origin.runs_long(moment)) return true;
  }
  const Duration notable =
      origin.mostly_waits.load(std::memory_order_relaxed) ? notable_wait_of_light_route : notable_wait;
  return origin.is_costly() && (waited > notable || !goroutine->scheduler.lobby().empty());
}

bool wait_for_turn(OriginId route, Priority priority, Duration& waited) noexcept {
  const RuntimeCall call(RuntimeCall::may_park);
  Goroutine& goroutine = *call.goroutine();
  Scheduler& scheduler = goroutine.scheduler;
  Origin& origin = Origin::of(route, goroutine.site.load(std::memory_order_relaxed));
  const TimePoint moment = real_now();

  Lobby::Guest member;
  member.booking = origin.hidden_cost.load(std::memory_order_relaxed) / static_cast<int>(scheduler.procs());
  member.parker = &goroutine;
  member.since = now() - waited;
  member.may_be_refused = priority != Priority::critical;
  const bool finds_a_crowd = scheduler.preempted().size() > crowd_of_preempted * scheduler.procs();
  if (member.may_be_refused && origin.runs_long(moment) && scheduler.lobby().long_runs_pile_up(finds_a_crowd, moment)) {
    return false;
  }
  run_before_park(goroutine);
  // Requests that each hold a thread go behind the others of their priority.
  scheduler.lobby().add(member, std::to_underlying(priority) + (origin.stampedes(moment) ? 0U : 1U));
  scheduler.idle().announce_work();
  call.machine().suspend();
  waited = now() - member.since;
  if (!member.is_refused && origin.is_due_for_metering()) goroutine.fiber->meter.start(goroutine.machine);
  return !member.is_refused;
}

void RequestScope::end_handler() noexcept {
  note_.is_answered = true;
  RequestMeter& meter = goroutine_->fiber->meter;
  if (!meter.is_on()) [[likely]]
    return;
  meter.stop(goroutine_->machine);
  goroutine_->origin().mostly_waits.store(meter.total() < Origin::cheap_request, std::memory_order_relaxed);
  goroutine_->origin().note_hidden_cost(meter.after_first_park() > Origin::cheap_request ? meter.total() : Duration());
}

void mark_as_critical(OriginId route) noexcept {
  if (route > Origin::unnamed) Origin::of(route, {}).is_critical = true;
}

bool is_in_critical_route() noexcept {
  const Goroutine* goroutine = goroutine_in_request();
  return goroutine != nullptr && goroutine->origin().is_critical;
}

}  // namespace dunlin::detail
