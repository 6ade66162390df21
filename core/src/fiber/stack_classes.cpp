#include "fiber/stack_classes.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "base/runtime_log.hpp"

namespace dunlin::detail {
namespace {

constexpr std::size_t full_size = std::size_t{8} << 20;
constexpr std::size_t small_size = std::size_t{256} << 10;
constexpr std::size_t most_full_for_the_crowd = 1024;

/// What the process may still map, touched or not.
std::size_t address_space() {
  std::size_t bytes = SIZE_MAX;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
  }
  constexpr int strict = 2;
  if (int overcommit = 0; !(std::ifstream("/proc/sys/vm/overcommit_memory") >> overcommit) || overcommit != strict) {
    return bytes;
  }
  std::ifstream memory("/proc/meminfo");
  std::size_t uncommitted = 0;
  std::size_t kib = 0;
  for (std::string name; memory >> name >> kib; memory.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    if (name == "CommitLimit:") uncommitted = kib;
    if (name == "Committed_AS:") uncommitted -= std::min(uncommitted, kib);
  }
  return std::min(bytes, uncommitted << 10);
}

}  // namespace

// Full stacks may have a quarter of the address space, so that they never leave malloc without.
StackClasses::StackClasses(std::size_t size, Fiber::Main main)
    : has_two_sizes_(size == 0), most_full_(std::max<std::size_t>(address_space() / 4 / full_size, 1)) {
  pools_.emplace_back(full, has_two_sizes_ ? full_size : size, main, shedder_);
  pools_.emplace_back(crowd, small_size, main, shedder_);
  for (std::size_t each = smallest; each <= largest; each *= 2)
    pools_.emplace_back(class_of(each), each, main, shedder_);
}

Fiber* StackClasses::get(std::uint8_t stack_class) {
  if (stack_class > crowd) return pools_[stack_class].get();
  if (!has_two_sizes_) return pools_[full].get();
  const std::size_t most = stack_class == full ? most_full_ : std::min(most_full_ / 4 + 1, most_full_for_the_crowd);
  if (Fiber* fiber = pools_[full].get(most)) return fiber;
  Fiber* small = pools_[crowd].get();
  if (small != nullptr && stack_class == full && !has_told_of_shortage_.test_and_set()) {
    relay_message(
        "there is no address space for more stacks of 8 MiB, so further handlers get 256 KiB; raise ulimit -v and "
        "ulimit -d, set vm.overcommit_memory to 0, or choose one size with Options::stack_size");
  }
  return small;
}

}  // namespace dunlin::detail
