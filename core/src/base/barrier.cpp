#include "base/barrier.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace dunlin::detail {

Barrier::Barrier() noexcept
    : asymmetric_(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0) {}

bool Barrier::heavy() const noexcept {
  if (asymmetric_) return interrupt_all();
  full_fence();
  return true;
}

bool Barrier::interrupt_all() noexcept {
  full_fence();
  return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace dunlin::detail
