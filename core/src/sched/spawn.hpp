#pragma once

#include <dunlin/detail/body.hpp>

#include "sched/scheduler.hpp"

namespace dunlin::detail {

/// Fills a new record. The caller makes it ready.
inline Goroutine& prepare(Goroutine& goroutine, const SpawnRequest& request) noexcept {
  request.body.place(goroutine.closure.data(), request.closure);
  goroutine.run = request.body.run;
  goroutine.stack_class = StackClasses::class_of(request.stack_size);
  goroutine.site.store(request.site, std::memory_order_relaxed);
  goroutine.activity.store(Activity::runnable, std::memory_order_release);  // pairs with Registry::for_each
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
