#include "task/signal_watch.hpp"

#include <dunlin/detail/simulated.hpp>

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "base/cpu.hpp"
#include "base/stderr_queue.hpp"

// TSan's `sigaction` puts a handler off until its thread next calls into TSan, which a thread on its way into a futex
// or a ring never does. This name of glibc's is not intercepted.
extern "C" int __sigaction(int, const struct sigaction*, struct sigaction*);

namespace dunlin::detail {
namespace {

// A handler that returns from a fault only meets it again.
constexpr std::array uncatchable = {
    SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL,
#ifdef __aarch64__
    SIGTRAP,
#endif
};

#if __has_cpp_attribute(clang::disable_sanitizer_instrumentation)
#define DUNLIN_UNSEEN_BY_TSAN [[clang::disable_sanitizer_instrumentation]]
#else
#define DUNLIN_UNSEEN_BY_TSAN [[gnu::no_sanitize_thread]]
#endif

#ifdef DUNLIN_TSAN
constexpr auto set_action = __sigaction;
#else
constexpr auto set_action = sigaction;
#endif

constinit std::atomic<std::uint64_t> pending_signals{0};  // bit 0 is signal 1
constinit std::atomic<std::uint32_t> arrivals{0};         // a futex

constexpr std::uint64_t bit_of(int signal) noexcept {
  return std::uint64_t{1} << (signal - 1);
}

// The handler may interrupt TSan itself, so it calls nothing that is instrumented.
DUNLIN_UNSEEN_BY_TSAN void announce_arrival() noexcept {
  arrivals.fetch_add(1);
  syscall(SYS_futex, &arrivals, FUTEX_WAKE_PRIVATE, 1);
}

DUNLIN_UNSEEN_BY_TSAN void note_signal(int signal) {
  pending_signals.fetch_or(std::uint64_t{1} << (signal - 1));
  announce_arrival();
}

bool has_programs_own_action(int signal) noexcept {
  struct sigaction present{};
  set_action(signal, nullptr, &present);
  return present.sa_handler != SIG_DFL && present.sa_handler != note_signal;
}

}  // namespace

/// Owns the handlers, and a thread for as long as there is a watch.
class SignalHub {
 public:
  static SignalHub& instance() {
    static auto* const hub = new SignalHub;  // never destroyed: a watch may belong to an abandoned goroutine
    return *hub;
  }

  void add(SignalWatch& watch) {
    const std::scoped_lock membership(membership_mutex_);
    if (watch.role_ == SignalWatch::Role::fallback) std::erase_if(watch.signals_, has_programs_own_action);
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { deliver(stop); });
    {
      const std::scoped_lock lock(delivery_mutex_);
      watches_.push_back(watch);
    }
    struct sigaction action{};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART | SA_ONSTACK;
    for (const int signal : watch.signals_) {
      Disposition& disposition = dispositions_[static_cast<std::size_t>(signal)];
      if (disposition.watches++ != 0) continue;
      pending_signals.fetch_and(~bit_of(signal));
      set_action(signal, &action, &disposition.previous);
    }
  }

  void remove(SignalWatch& watch) noexcept {
    const std::scoped_lock membership(membership_mutex_);
    if (!watch.linked()) return;
    for (const int signal : watch.signals_) {
      Disposition& disposition = dispositions_[static_cast<std::size_t>(signal)];
      if (--disposition.watches == 0) set_action(signal, &disposition.previous, nullptr);
    }
    std::unique_lock lock(delivery_mutex_);
    watches_.remove(watch);
    if (!watches_.empty()) return;
    lock.unlock();
    thread_.request_stop();
    announce_arrival();
    thread_.join();
  }

  void ignore_afterwards(const SignalWatch& watch) {
    const std::scoped_lock membership(membership_mutex_);
    for (const int signal : watch.signals_) {
      dispositions_[static_cast<std::size_t>(signal)].previous = {};
      dispositions_[static_cast<std::size_t>(signal)].previous.sa_handler = SIG_IGN;
    }
  }

  bool has_watches() {
    const std::scoped_lock lock(delivery_mutex_);
    return !watches_.empty();
  }

 private:
  struct Disposition {
    int watches = 0;
    struct sigaction previous{};
  };

  void deliver(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "dunlin-signals");
    for (std::uint32_t seen = arrivals.load(); !stop.stop_requested(); seen = arrivals.load()) {
      notify_watches(pending_signals.exchange(0));
      syscall(SYS_futex, &arrivals, FUTEX_WAIT_PRIVATE, seen, nullptr);
    }
  }

  void notify_watches(std::uint64_t arrived) {
    const std::scoped_lock lock(delivery_mutex_);
    for (int signal = 1; signal < NSIG; ++signal) {
      if ((arrived & bit_of(signal)) == 0) continue;
      if (!notify(signal, SignalWatch::Role::handler)) notify(signal, SignalWatch::Role::fallback);
    }
  }

  /// Returns whether there was any.
  bool notify(int signal, SignalWatch::Role role) {
    bool was_any = false;
    for (SignalWatch* watch = watches_.front(); watch != nullptr; watch = watches_.after(*watch)) {
      if (watch->role_ != role || std::ranges::count(watch->signals_, signal) == 0) continue;
      watch->on_signal_(signal);
      was_any = true;
    }
    return was_any;
  }

  std::mutex membership_mutex_;
  std::array<Disposition, NSIG> dispositions_;  // membership_mutex_
  std::jthread thread_;                         // membership_mutex_
  std::mutex delivery_mutex_;
  List<SignalWatch> watches_;  // delivery_mutex_
};

SignalWatch::SignalWatch(std::vector<int> signals, std::move_only_function<void(int)> on_signal, Role role)
    : signals_(std::move(signals)), on_signal_(std::move(on_signal)), role_(role) {
  for (const int signal : signals_) {
    if (signal < 1 || signal >= NSIG || std::ranges::count(uncatchable, signal) != 0) {
      throw std::invalid_argument(fmt::format("signal {} cannot be caught", signal));
    }
  }
  if (!is_simulated()) SignalHub::instance().add(*this);  // no signal reaches a simulated host
}

SignalWatch::~SignalWatch() {
  SignalHub::instance().remove(*this);
}

void SignalWatch::ignore_afterwards() const {
  SignalHub::instance().ignore_afterwards(*this);
}

bool SignalWatch::any() {
  return SignalHub::instance().has_watches();
}

void die_of(int signal) noexcept {
  write_last_words();
  std::ignore = std::signal(signal, SIG_DFL);
  std::ignore = std::raise(signal);
  std::_Exit(128 + signal);  // the first process of a container is not killed by its own signal
}

}  // namespace dunlin::detail
