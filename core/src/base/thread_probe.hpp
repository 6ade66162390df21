// What one thread can learn about another, and how it can interrupt it without cutting a system call short.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <dunlin/core/time.hpp>
#include <memory>

namespace dunlin::detail {

/// Any thread may use it, even after the one that it stands for has ended. Only `attach` allocates.
class ThreadProbe {
 public:
  static constexpr int signal = SIGURG;

  /// Whether a delivery of `signal` came from a probe.
  static bool sent(const siginfo_t& info) noexcept;

  /// Makes this stand for the calling thread, and gives that a stack for signal handlers.
  void attach();
  void detach() noexcept;

  [[nodiscard]] pid_t id() const noexcept { return id_.load(std::memory_order_relaxed); }

  [[nodiscard]] Duration cpu_time() const noexcept;

  /// Whether it runs, or waits only for a CPU. False if /proc cannot say.
  [[nodiscard]] bool is_runnable() const noexcept;

  /// Sends `signal` at the kernel's first tick after the thread has computed for `cpu_time` more. So it comes while the
  /// thread runs: tgkill cut short 199 of 10,000 sleeps, and this none.
  void interrupt_after(Duration cpu_time) const noexcept;

  /// Sends `signal` now, if the thread waits on a futex, as it does for a lock. Such a wait is always taken up again.
  [[nodiscard]] bool interrupt_futex_wait() const noexcept;

 private:
  std::atomic<pid_t> id_{0};
  std::atomic<clockid_t> clock_{0};
  std::atomic<int> timer_{-1};
  std::unique_ptr<std::array<char, std::size_t{128} << 10>> signal_stack_;  // the thread's own
  stack_t previous_signal_stack_{};                                         // a sanitizer's, perhaps
};

}  // namespace dunlin::detail
