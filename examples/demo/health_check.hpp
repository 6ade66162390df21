#pragma once

#include "flags.hpp"

namespace demo {

/// A container's health check has the server's environment, but not its arguments. So if `program` is also the first
/// process, this gives that one's flags; and otherwise `own`.
Flags flags_of_container(std::string_view program, const Flags& own);

/// Asks the running demo for /healthz, and returns the exit status. An image has no shell or curl to do it.
int check_health(const Flags& server);

}  // namespace demo
