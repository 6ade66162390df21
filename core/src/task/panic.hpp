#pragma once

#include "sched/goroutine.hpp"

namespace dunlin::detail {

/// Runs a goroutine's function. If it throws, calls `Options::on_panic`, or else reports it and aborts.
Hibernator* run_user_code(Goroutine& goroutine) noexcept;

}  // namespace dunlin::detail
