#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace dunlin::detail {

/// The tightest CPU quota on the process's cgroup and its ancestors, in whole CPUs rounded up. Versions 1 and 2.
/// `root` is where /proc and /sys are found.
std::optional<std::size_t> cgroup_cpu_quota(const std::filesystem::path& root = "/");

/// The smaller of the affinity mask and the cgroup quota.
std::size_t usable_cpus();

}  // namespace dunlin::detail
