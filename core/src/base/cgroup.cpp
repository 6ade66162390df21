#include "base/cgroup.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>

namespace dunlin::detail {
namespace {

namespace fs = std::filesystem;

/// No limit is written "max" in version 2, which fails to parse, and -1 in version 1.
std::optional<std::size_t> quota_of(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream version2(group / "cpu.max"); version2) {
    version2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>((quota + period - 1) / period);
}

/// Past `memory.high` the process is not killed, but it hardly runs.
std::optional<std::size_t> memory_limit_of(const fs::path& group) {
  std::optional<std::size_t> tightest;
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (std::size_t limit = 0; std::ifstream(group / name) >> limit)
      tightest = std::min(limit, tightest.value_or(limit));
  }
  return tightest;
}

std::optional<std::size_t> tightest_limit(const fs::path& root, const std::string& controller,
                                          std::optional<std::size_t> (&limit_of)(const fs::path&)) {
  std::optional<std::size_t> tightest;
  std::ifstream membership(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(membership, id, ':') && std::getline(membership, controllers, ':') &&
         std::getline(membership, path)) {
    const bool version2 = controllers.empty();
    if (!version2 && !("," + controllers + ",").contains("," + controller + ",")) continue;
    // A container may see its own group at the mount point, under the host's name for it. The walk ends there too.
    const fs::path mount = root / "sys/fs/cgroup" / (version2 ? "" : controller);
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const auto limit = limit_of(mount / group)) tightest = std::min(*limit, tightest.value_or(*limit));
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<std::size_t> cgroup_cpu_quota(const fs::path& root) {
  return tightest_limit(root, "cpu", quota_of);
}

std::optional<std::size_t> cgroup_memory_limit(const fs::path& root) {
  return tightest_limit(root, "memory", memory_limit_of);
}

std::size_t usable_memory() {
  const auto installed = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(installed, cgroup_memory_limit().value_or(installed));
}

std::size_t usable_cpus() {
  std::array<cpu_set_t, 8> mask{};  // 8,192 CPUs, the most that Linux can be built for
  sched_getaffinity(0, sizeof mask, mask.data());
  const auto allowed = static_cast<std::size_t>(std::max(CPU_COUNT_S(sizeof mask, mask.data()), 1));
  return std::min(allowed, cgroup_cpu_quota().value_or(allowed));
}

}  // namespace dunlin::detail
