// How much of the machine the process may use.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace dunlin::detail {

// The tightest limits on the process's cgroup and its ancestors, in versions 1 and 2. `root` is where /proc and /sys
// are found.

/// In whole CPUs, rounded up.
std::optional<std::size_t> cgroup_cpu_quota(const std::filesystem::path& root = "/");
/// In bytes.
std::optional<std::size_t> cgroup_memory_limit(const std::filesystem::path& root = "/");

/// The smaller of the affinity mask and the cgroup's quota.
std::size_t usable_cpus();
/// The smaller of the machine's memory and the cgroup's limit.
std::size_t usable_memory();

}  // namespace dunlin::detail
