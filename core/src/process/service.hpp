// What a process says about itself to whoever started it: systemd (sd_notify(3)), its predecessor, or its supervisor.
#pragma once

#include <sys/types.h>

#include "core/internal/service.hpp"

namespace dunlin::detail {

[[nodiscard]] bool is_process_ready() noexcept;

/// Only the first call counts. It closes the inherited listeners that nobody has taken.
void announce_ready();
/// In a supervisor, which keeps its listeners.
void announce_workers_ready();

void announce_restart();
void announce_failed_restart();
/// `successor` is zero in a worker, whose supervisor has said it.
void announce_handover(pid_t successor);
void announce_stop();

/// For `run`, which may be called again; and for a new worker, which is not its parent.
void forget_announcements() noexcept;

}  // namespace dunlin::detail
