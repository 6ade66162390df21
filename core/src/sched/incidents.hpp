#pragma once

#include <atomic>

#include "core/internal/incidents.hpp"
#include "sched/goroutine.hpp"

namespace dunlin::detail {

extern std::atomic<bool> keeps_incidents;

/// Of the goroutine's request, if it has one. For the goroutine itself, or whoever holds it.
[[nodiscard]] Incident incident_of(const Goroutine& goroutine);

/// The same for any thread, of the goroutine that `machine` is running. If that moves on meanwhile, it gives no
/// request.
[[nodiscard]] Incident incident_on(const Machine& machine);

void record_incident(Incident incident);

/// For a goroutine in a request, just after a park. It keeps the stack of the request's longest wait.
void note_wait(RequestNote& note, Duration waited) noexcept;

}  // namespace dunlin::detail
