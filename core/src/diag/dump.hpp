#pragma once

#include <string>

namespace dunlin::detail {

class Scheduler;

/// What `dump_goroutines` returns. For a plain thread, which it may keep for seconds.
std::string dump(Scheduler& scheduler);

}  // namespace dunlin::detail
