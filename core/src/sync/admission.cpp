// The start of user code. Work that holds no thread yet can wait at no cost, so this is where `max_threads` is kept:
// once it has a lock or a thread-local, it has to have a thread whatever the count.
#include "sync/admission.hpp"

#include <dunlin/core/go.hpp>

#include "base/clock.hpp"
#include "sched/park.hpp"

namespace dunlin::detail {
namespace {

/// A request that is known to keep its thread is refused after this.
constexpr Duration longest_wait = 10s;

/// Other work may be what the threads' holders are waiting for. So one goes in when no thread has come free for this
/// long.
constexpr Duration longest_standstill = 1s;

constexpr Duration pause_between_looks = 1ms;

bool is_exhausted(MachinePool& machines) noexcept {
  const RuntimeCall call;
  return machines.is_exhausted();
}

bool await_spare_thread(MachinePool& machines, const Context& ctx, bool may_be_refused) {
  const Context limit = may_be_refused ? ctx.with_timeout(longest_wait) : ctx;
  Semaphore& turnstile = machines.turnstile(may_be_refused);
  if (!turnstile.acquire(limit)) return false;
  const Defer let_the_next_in([&] { turnstile.release(); });
  const TimePoint end = may_be_refused ? never : real_now() + longest_standstill;
  while (is_exhausted(machines) && real_now() < end) {
    machines.report_limit();
    if (!dunlin::sleep(limit, pause_between_looks)) return false;
  }
  return true;
}

bool enter_with_care(Goroutine& goroutine, OriginId route, FunctionRef<Context()> context) {
  Origin& origin = Origin::of(route, goroutine.site);
  if (is_simulated()) {  // which earlier use of the route in this process must not change
    goroutine.machine->set_route(route);
    return true;
  }
  const bool has_begun = goroutine.reliance != Reliance::none;  // a handler is calling a router
  bool is_free = false;
  {
    const RuntimeCall call(RuntimeCall::may_park);
    const bool relies = call.machine().relies_on_thread_locals();
    if (const TlsVariable* used = relies ? goroutine.origin().thread_local_used.load() : nullptr) {
      origin.thread_local_used = used;
    }
    is_free = !relies && goroutine.pins == 0 && !call.machine().holds_locks();
    // It is too late to wait here, so the next request waits before the outer handler.
    if (!is_free && origin.hogs(real_now())) goroutine.origin().note_hogging(real_now());
    call.machine().set_route(route);
    if (relies) return true;
    origin.note_request();
  }
  MachinePool& machines = goroutine.scheduler.machines();
  const bool is_admitted = !is_free || !machines.is_near_limit() || !origin.hogs(real_now()) ||
                           await_spare_thread(machines, context(), origin.thread_local_used != nullptr);
  // The outer handler may have stored what a clean thread holds already, so the work must not move to a dirty one.
  if (!has_begun) {
    begin_user_code(goroutine);
  } else if (origin.thread_local_used != nullptr) {
    goroutine.reliance = Reliance::relies;
  }
  return is_admitted;
}

/// False, with nothing done, if the route needs care or `is_unusual`.
bool enter_unless(OriginId route, auto is_unusual) noexcept {
  Machine* machine = Machine::current();
  Goroutine* goroutine = machine != nullptr ? machine->goroutine() : nullptr;
  if (goroutine == nullptr || goroutine->route == 0) return true;
  Origin& origin = Origin::of(route, goroutine->site.load(std::memory_order_relaxed));
  const bool has_ever_held_a_thread = origin.hogs(TimePoint());
  if (has_ever_held_a_thread || machine->watches_thread_locals() || is_unusual(origin)) [[unlikely]]
    return false;
  origin.note_request();
  machine->set_route(route);
  return true;
}

}  // namespace

void begin_user_code(Goroutine& goroutine) noexcept {
  if (!goroutine.machine->watches_thread_locals()) return;
  const RuntimeCall call(RuntimeCall::may_park);
  call.machine().begin_user_code();
}

void admit_with_care(Goroutine& goroutine) noexcept {
  MachinePool& machines = goroutine.scheduler.machines();
  if (goroutine.role != Goroutine::Role::offspring && machines.is_near_limit() && goroutine.origin().hogs(real_now())) {
    await_spare_thread(machines, Context(), false);
  }
  begin_user_code(goroutine);
}

void admit_hibernator() noexcept {
  Goroutine& goroutine = *Machine::current()->goroutine();
  if (goroutine.scheduler.machines().admits_with_care()) admit_with_care(goroutine);
}

RequestScope::RequestScope(TimePoint start, std::string_view method, std::string_view path) noexcept
    : goroutine_(Machine::current()->goroutine()) {
  note_.start = start;
  note_.method = method;
  note_.path = path;
  goroutine_->fiber->note = &note_;
  goroutine_->route = Origin::unnamed;
  goroutine_->has_run_long = false;
}

void RequestScope::note_cost(Duration taken) const noexcept {
  goroutine_->origin().note_cost(taken);
}

Arrival take_arrival(bool is_in_doubt) noexcept {
  const std::optional<Parker::Stamp> stamp = Machine::current()->goroutine()->take_stamp();
  if (clock_is_fake()) return {};
  return stamp ? Arrival{stamp->moment, stamp->is_late || is_in_doubt} : Arrival{.may_be_older = is_in_doubt};
}

RequestScope::~RequestScope() {
  goroutine_->fiber->note = nullptr;
  delete note_.waited_at;
  goroutine_->take_stamp();  // or the next request would seem to have come with what last woke the handler
  goroutine_->machine->end_user_code();
  goroutine_->machine->set_route(0);
}

bool try_enter_route(OriginId route) noexcept {
  return enter_unless(route, [](const Origin& origin) { return origin.is_costly() || origin.runs_long(TimePoint()); });
}

bool enter_route(OriginId route, FunctionRef<Context()> context) {
  return enter_unless(route, [](const Origin& /*origin*/) { return false; }) ||
         enter_with_care(*Machine::current()->goroutine(), route, context);
}

}  // namespace dunlin::detail
