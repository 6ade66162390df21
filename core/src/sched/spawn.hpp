#pragma once

#include <dunlin/detail/body.hpp>

#include "core/internal/hibernator.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {

/// Fills a new record. The caller makes it ready.
inline Goroutine& prepare(Goroutine& goroutine, const SpawnRequest& request,
                          const Goroutine* parent = nullptr) noexcept {
  using Role = Goroutine::Role;
  request.body.place(goroutine.closure.data(), request.closure);
  goroutine.run = request.body.run;
  goroutine.route = 0;
  goroutine.role = Role::program;
  goroutine.stack_class = StackClasses::crowd;
  // Offspring are not held back at `max_threads`. A handler, or the holder of a lock, may be waiting for them.
  if (parent != nullptr && (parent->stack_class == StackClasses::full || parent->role != Role::program)) {
    goroutine.role = parent->role == Role::library && parent->route == 0 ? Role::library : Role::offspring;
    goroutine.stack_class = StackClasses::full;
  } else if (parent != nullptr && parent->machine->holds_locks()) {
    goroutine.role = Role::offspring;
  }
  if (request.stack_size != 0) {
    goroutine.stack_class =
        request.stack_size == handler_stack ? StackClasses::full : StackClasses::class_of(request.stack_size);
    if (goroutine.role == Role::library) goroutine.role = Role::offspring;
    if (request.hibernator != nullptr) {
      goroutine.role = Role::library;
      if (!request.hibernator->is_library_code()) {
        goroutine.route = std::max(parent != nullptr ? parent->route : Origin::unnamed, Origin::unnamed);
      }
    }
  }
  goroutine.site.store(request.site, std::memory_order_relaxed);
  goroutine.activity.store(Activity::runnable, std::memory_order_release);  // pairs with Registry::for_each
  return goroutine;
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
