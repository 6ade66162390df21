#pragma once

#include "crew.hpp"
#include "plan.hpp"
#include "report.hpp"

namespace load_tester {

/// Takes the crew through the ramp and the load, and shows their progress. When `ctx` ends, it reports what there is.
Report conduct(const Context& ctx, const Plan& plan, Crew& crew);

}  // namespace load_tester
