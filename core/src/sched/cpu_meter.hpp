// The CPU time that a P has used: that of each thread, for as long as it held the P.
//
// Timing the P's sleeps would not do. It also enters its netpoller to send, and most of a busy server's time goes
// there.
#pragma once

#include <algorithm>
#include <atomic>

#include "base/cpu.hpp"
#include "base/thread_probe.hpp"

namespace dunlin::detail {

class CpuMeter {
 public:
  /// For the P's new holder. It neither waits nor allocates.
  void pass_to(const ThreadProbe& holder) noexcept {
    const Duration so_far = unchecked_total();
    const Duration start = holder.cpu_time();
    ++version_;
    earlier_ = so_far;
    holder_ = &holder;
    holder_start_ = start;
    ++version_;
  }

  /// For any thread.
  [[nodiscard]] Duration total() const noexcept {
    Duration result{};
    spin_until([&] {
      const unsigned version = version_;
      result = unchecked_total();
      return version % 2 == 0 && version == version_;
    });
    return result;
  }

 private:
  [[nodiscard]] Duration unchecked_total() const noexcept {
    const ThreadProbe* holder = holder_;
    const Duration present = holder != nullptr ? holder->cpu_time() - holder_start_.load() : Duration::zero();
    return earlier_.load() + std::max(present, Duration::zero());  // the clock of a thread that has ended reads zero
  }

  // Written by the holder, while the version is odd.
  std::atomic<unsigned> version_{0};
  std::atomic<Duration> earlier_{};
  std::atomic<const ThreadProbe*> holder_{nullptr};
  std::atomic<Duration> holder_start_{};
};

}  // namespace dunlin::detail
