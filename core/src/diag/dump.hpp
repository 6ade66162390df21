#pragma once

#include <optional>
#include <source_location>
#include <string>

namespace dunlin::detail {

class Scheduler;

/// What `dump_goroutines` returns. For a plain thread, which it may keep for seconds.
std::string dump(Scheduler& scheduler, std::optional<std::source_location> only_from = {});

}  // namespace dunlin::detail
