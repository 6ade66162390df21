#pragma once

#include "sched/scheduler.hpp"

namespace dunlin::detail {

/// Checks `options`, fills in what they leave to the environment and the machine, and starts the threads.
Result<std::unique_ptr<Scheduler>> start_scheduler(const Options& options,
                                                   std::optional<std::uint64_t> shuffle_seed = {});

/// Checks them, fills in the defaults, and applies those that concern the whole process.
Result<Options> resolve_options(Options options);

}  // namespace dunlin::detail
