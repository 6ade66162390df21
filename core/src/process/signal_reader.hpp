#pragma once

#include <dunlin/detail/unique_fd.hpp>

#include <sys/signalfd.h>

#include <csignal>
#include <span>

namespace dunlin::detail {

/// While it lives, `signals` are read from a descriptor. A worker destroys its copy, and so gets them back.
class SignalReader {
 public:
  explicit SignalReader(std::span<const int> signals) noexcept {
    sigset_t set{};
    for (const int signal : signals) sigaddset(&set, signal);
    pthread_sigmask(SIG_BLOCK, &set, &previous_mask_);
    const struct sigaction usual{};  // if SIGCHLD were ignored, no worker could be waited for
    sigaction(SIGCHLD, &usual, &previous_on_child_);
    fd_ = UniqueFd(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
  }
  SignalReader(const SignalReader&) = delete;
  SignalReader& operator=(const SignalReader&) = delete;
  ~SignalReader() {
    sigaction(SIGCHLD, &previous_on_child_, nullptr);
    pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
  }

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

  /// Zero if none is pending.
  [[nodiscard]] int next() const noexcept {
    signalfd_siginfo info{};
    return read(fd(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
  }

 private:
  sigset_t previous_mask_{};
  struct sigaction previous_on_child_{};
  UniqueFd fd_;
};

}  // namespace dunlin::detail
