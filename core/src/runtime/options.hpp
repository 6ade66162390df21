#pragma once

#include <dunlin/core/options.hpp>
#include <dunlin/core/result.hpp>

namespace dunlin::detail {

/// Checks `options`, and fills in what they leave to the environment and the machine.
Result<Options> resolve(Options options);

}  // namespace dunlin::detail
