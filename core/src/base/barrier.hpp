// A pair of fences for two threads, of which one passes millions of times a second and the other hardly ever.
//
// Together they act as a full fence on each side. The light one only holds back the compiler; the heavy one has the
// kernel interrupt every CPU that is running the process.
#pragma once

#include "base/cpu.hpp"

namespace dunlin::detail {

class Barrier {
 public:
  /// Asks the kernel for membarrier. Where that is refused, both sides use full fences.
  Barrier() noexcept;

  void light() const noexcept {
    if (asymmetric_) [[likely]] {
      std::atomic_signal_fence(std::memory_order_seq_cst);
    } else {
      full_fence();
    }
  }

  [[nodiscard]] bool is_asymmetric() const noexcept { return asymmetric_; }

  /// Fails if a seccomp filter has come since.
  [[nodiscard]] bool heavy() const noexcept;

  /// The heavy fence, for a caller that knows that some Barrier is asymmetric.
  [[nodiscard]] static bool interrupt_all() noexcept;

 private:
  bool asymmetric_;
};

}  // namespace dunlin::detail
