#include "base/cgroup.hpp"

#include <sched.h>

#include <thread>

#include "support/go_test.hpp"
#include "support/process.hpp"

namespace test {
namespace {

using detail::cgroup_cpu_quota;

TEST(CgroupUnit, TheTightestAncestorCountsAndIsRoundedUp) {
  const TempFolder root;
  root.put("proc/self/cgroup", "0::/pod/app\n");
  root.put("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), std::nullopt);
  root.put("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.put("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 3);
}

TEST(CgroupUnit, Version1IsReadFromInsideAContainer) {
  const TempFolder root;
  root.put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), std::nullopt);
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 1);
}

TEST(CgroupUnit, TheLowestLimitOnMemoryCountsInEitherVersion) {
  const TempFolder root;
  root.put("proc/self/cgroup", "0::/pod/app\n");
  root.put("sys/fs/cgroup/pod/app/memory.max", "max\n");
  EXPECT_EQ(detail::cgroup_memory_limit(root.path()), std::nullopt);
  root.put("sys/fs/cgroup/pod/memory.max", "536870912\n");
  EXPECT_EQ(detail::cgroup_memory_limit(root.path()), 512 << 20);
  root.put("sys/fs/cgroup/pod/app/memory.high", "268435456\n");
  EXPECT_EQ(detail::cgroup_memory_limit(root.path()), 256 << 20);
  root.put("proc/self/cgroup", "4:memory:/docker/abc\n");
  root.put("sys/fs/cgroup/memory/memory.limit_in_bytes", "134217728\n");
  EXPECT_EQ(detail::cgroup_memory_limit(root.path()), 128 << 20);
}

TEST(CgroupUnit, TheAffinityMaskLimitsIt) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(detail::usable_cpus(), 1);
  }).join();
}

}  // namespace
}  // namespace test
