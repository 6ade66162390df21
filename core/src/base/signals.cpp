#include "base/signals.hpp"

namespace dunlin::detail {

void SharedSignal::install() noexcept {
  struct sigaction action{};
  action.sa_sigaction = handler_;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  // Their timers share a clock, and often fire together. Each must see the program's registers, not the other's
  // handler.
  sigaddset(&action.sa_mask, SIGURG);
  sigaddset(&action.sa_mask, SIGPROF);
  struct sigaction old{};
  sigaction(signal_, &action, &old);
  if (old.sa_sigaction == handler_) return;
  const bool is_function = old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN;
  const bool takes_info = (old.sa_flags & SA_SIGINFO) != 0;
  previous_ = is_function && takes_info ? old.sa_sigaction : nullptr;
  previous_plain_ = is_function && !takes_info ? old.sa_handler : nullptr;
}

bool SharedSignal::forward(siginfo_t* info, void* context) const noexcept {
  if (const Handler handler = previous_) {
    handler(signal_, info, context);
    return true;
  }
  const auto plain = previous_plain_.load();
  if (plain != nullptr) plain(signal_);
  return plain != nullptr;
}

// A handler that does nothing, and not SIG_IGN, which the programs that this one starts would inherit.
void survive_failed_writes() noexcept {
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = [](int /*signal*/) {};
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    sigaction(signal, &action, nullptr);
  }
}

QuietWrites::QuietWrites() noexcept {
  sigaddset(&raised_, SIGPIPE);
  sigaddset(&raised_, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &raised_, &previous_mask_);
}

QuietWrites::~QuietWrites() {
  constexpr timespec at_once{};
  sigtimedwait(&raised_, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

}  // namespace dunlin::detail
