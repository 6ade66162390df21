// What one thread can learn about another, and how it can interrupt it without cutting a system call short.
#pragma once

#include <dunlin/core/time.hpp>

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <memory>
#include <optional>

namespace dunlin::detail {

/// A timer on the time that `thread` spends outside the kernel. It sends that thread `signal`, with `mark` as its
/// value. The system calls are made directly, because the kernel's number for a timer is safe to use after it is
/// deleted.
[[nodiscard]] int make_user_time_timer(pid_t thread, int signal, void* mark) noexcept;
void set_timer(int timer, Duration delay, Duration period = {}) noexcept;
void delete_timer(int timer) noexcept;

struct KernelWait {
  static constexpr long page_fault = -1;

  friend bool operator==(const KernelWait&, const KernelWait&) = default;

  long call = page_fault;  // such as SYS_futex
  std::uintptr_t stack_pointer = 0;
  std::uintptr_t instruction = 0;
};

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

  /// Zero until the thread has started.
  [[nodiscard]] Duration cpu_time() const noexcept;

  /// The part of that which was spent outside the kernel. It moves a whole tick at a time.
  [[nodiscard]] Duration user_time() const noexcept;

  /// Whether it runs, or waits only for a CPU. False if /proc cannot say.
  [[nodiscard]] bool is_runnable() const noexcept;

  /// Sends `signal` at the next tick that finds the thread outside the kernel. So it comes while the thread computes:
  /// tgkill cut short 199 of 10,000 sleeps. Kernel time must not count, or the signal could come inside a system call.
  void interrupt_computation() const noexcept;
  void cancel_interrupt() const noexcept;

  /// Nothing if the thread is running, or /proc cannot say.
  [[nodiscard]] std::optional<KernelWait> kernel_wait() const noexcept;

 private:
  std::atomic<pid_t> id_{0};
  std::atomic<int> timer_{-1};
  std::unique_ptr<std::array<char, std::size_t{128} << 10>> signal_stack_;  // the thread's own
  stack_t previous_signal_stack_{};                                         // a sanitizer's, perhaps
};

}  // namespace dunlin::detail
