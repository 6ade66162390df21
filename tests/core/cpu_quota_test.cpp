#include "base/cpu_quota.hpp"

#include <sched.h>

#include <thread>

#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {
namespace {

using detail::cgroup_cpu_quota;

TEST(CpuQuotaUnit, TheTightestAncestorCountsAndIsRoundedUp) {
  const TempFolder root;
  root.put("proc/self/cgroup", "0::/pod/app\n");
  root.put("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), std::nullopt);
  root.put("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.put("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 3);
}

TEST(CpuQuotaUnit, Version1IsReadFromInsideAContainer) {
  const TempFolder root;
  root.put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), std::nullopt);
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 1);
}

TEST(CpuQuotaUnit, TheAffinityMaskLimitsIt) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(detail::usable_cpus(), 1);
  }).join();
}

}  // namespace
}  // namespace test
