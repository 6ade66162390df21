#pragma once

#include <dunlin/detail/body.hpp>

#include "sched/scheduler.hpp"

namespace dunlin::detail {

/// Starts a goroutine in `scheduler`, from any thread.
void spawn_in(Scheduler& scheduler, const SpawnRequest& request);

/// The Scheduler that the calling thread works for, or null.
inline Scheduler* current_scheduler() noexcept {
  const Machine* machine = Machine::current();
  return machine != nullptr ? &machine->scheduler() : nullptr;
}

}  // namespace dunlin::detail
