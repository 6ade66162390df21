#pragma once

#include <dunlin/detail/body.hpp>

#include "sched/scheduler.hpp"

namespace dunlin::detail {

/// Chooses the role and the stack of a goroutine that may not be of the crowd.
void inherit(Goroutine& goroutine, const SpawnRequest& request, const Goroutine* parent) noexcept;

/// The last step in filling a record.
inline Goroutine& publish(Goroutine& goroutine, std::source_location site) noexcept {
  goroutine.site.store(site, std::memory_order_relaxed);
  goroutine.activity.store(Activity::runnable, std::memory_order_release);  // pairs with Registry::for_each
  return goroutine;
}

/// Fills a new record. The caller makes it ready.
inline Goroutine& prepare(Goroutine& goroutine, const SpawnRequest& request,
                          const Goroutine* parent = nullptr) noexcept {
  Closure& closure = *::new (goroutine.body()) Closure;
  request.body.place(closure.storage.data(), request.closure);
  closure.run = request.body.run;
  goroutine.route = 0;
  goroutine.started_for = parent != nullptr ? parent->culprit().label() : 0;
  goroutine.stack_class = StackClasses::crowd;
  goroutine.role = Goroutine::Role::program;
  if (request.stack_size != 0 ||
      (parent != nullptr && (parent->stack_class != StackClasses::crowd || parent->role != Goroutine::Role::program ||
                             parent->machine->holds_locks()))) {
    inherit(goroutine, request, parent);
  }
  return publish(goroutine, request.site);
}

/// The same, for a function that calls no user code.
inline Goroutine& prepare_library_code(Goroutine& goroutine, const SpawnRequest& request) noexcept {
  prepare(goroutine, request).role = Goroutine::Role::library;
  return goroutine;
}

/// Starts a goroutine in `scheduler`, from any thread.
void spawn_in(Scheduler& scheduler, const SpawnRequest& request);

/// The Scheduler that the calling thread works for, or null.
inline Scheduler* current_scheduler() noexcept {
  const Machine* machine = Machine::current();
  return machine != nullptr ? &machine->scheduler() : nullptr;
}

}  // namespace dunlin::detail
