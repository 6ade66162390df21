#pragma once

#include <string_view>

#include "core/internal/kernel.hpp"

namespace dunlin::detail {

inline constexpr std::string_view real_socket_complaint =
    "a real socket or descriptor is used. A simulation has only the sockets that dunlin makes inside it, so a library "
    "that makes its own, such as libpq, is out of reach";

/// Its calls go to the network of the seed that is running.
extern const Kernel simulated_kernel;

}  // namespace dunlin::detail
