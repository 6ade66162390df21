// One report from those of several testers that ran side by side.
#pragma once

#include <span>

#include "report.hpp"

namespace load_tester {

/// Each file, or "-" for standard input, has one report or more. It may be a log with other lines between them.
Result<std::vector<Report>> read_reports(std::span<const std::string> paths);

/// There must be at least one. Counts and histograms add exactly. The load lasts from the first one's start to the last
/// one's end.
Report merge(std::span<const Report> reports);

}  // namespace load_tester
