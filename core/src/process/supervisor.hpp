// The parent of a program's worker processes.
//
// It has one thread and no runtime, which is what makes it safe to fork at any time. It never waits for a worker: one
// that is stopped or stuck must not keep it from passing on a signal, or from replacing another.
#pragma once

#include <dunlin/core/result.hpp>

#include <cstddef>
#include <variant>

#include "process/link.hpp"

namespace dunlin::detail {

struct WorkerRole {
  std::size_t index;
  std::size_t workers;
  UniqueFd link;
  UniqueFd line;  // to the switchboard
};

/// Like `fork`, it returns in each worker; and in the caller, with the exit status, once they have all ended.
Result<std::variant<WorkerRole, int>> supervise(std::size_t workers);

}  // namespace dunlin::detail
