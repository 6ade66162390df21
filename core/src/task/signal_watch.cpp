#include "task/signal_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "base/event.hpp"

namespace dunlin::detail {
namespace {

// A handler that returns from a fault only meets it again.
constexpr std::array uncatchable = {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGFPE, SIGILL};

constinit std::array<std::atomic<bool>, NSIG> pending{};
constinit Event arrived;

void note_signal(int signal) {
  const int saved_errno = errno;
  pending[static_cast<std::size_t>(signal)].store(true);
  arrived.set();
  errno = saved_errno;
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
      pending[static_cast<std::size_t>(signal)].store(false);
      sigaction(signal, &action, &disposition.previous);
    }
  }

  void remove(SignalWatch& watch) noexcept {
    const std::scoped_lock membership(membership_mutex_);
    for (const int signal : watch.signals_) {
      Disposition& disposition = dispositions_[static_cast<std::size_t>(signal)];
      if (--disposition.watches == 0) sigaction(signal, &disposition.previous, nullptr);
    }
    std::unique_lock lock(delivery_mutex_);
    watches_.remove(watch);
    if (!watches_.empty()) return;
    lock.unlock();
    thread_.request_stop();
    arrived.set();
    thread_.join();
  }

 private:
  struct Disposition {
    int watches = 0;
    struct sigaction previous{};
  };

  void deliver(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "dunlin-signals");
    while (arrived.wait() && !stop.stop_requested()) {
      const std::scoped_lock lock(delivery_mutex_);
      for (int signal = 1; signal < NSIG; ++signal) {
        if (!pending[static_cast<std::size_t>(signal)].exchange(false)) continue;
        for (SignalWatch* watch = watches_.front(); watch != nullptr; watch = watches_.after(*watch)) {
          if (std::ranges::count(watch->signals_, signal) != 0) watch->on_signal_(signal);
        }
      }
    }
  }

  std::mutex membership_mutex_;
  std::array<Disposition, NSIG> dispositions_;  // membership_mutex_
  std::jthread thread_;                         // membership_mutex_
  std::mutex delivery_mutex_;
  List<SignalWatch> watches_;  // delivery_mutex_
};

SignalWatch::SignalWatch(std::vector<int> signals, std::move_only_function<void(int)> on_signal)
    : signals_(std::move(signals)), on_signal_(std::move(on_signal)) {
  for (const int signal : signals_) {
    if (signal < 1 || signal >= NSIG || std::ranges::count(uncatchable, signal) != 0) {
      throw std::invalid_argument(fmt::format("signal {} cannot be caught", signal));
    }
  }
  SignalHub::instance().add(*this);
}

SignalWatch::~SignalWatch() {
  SignalHub::instance().remove(*this);
}

}  // namespace dunlin::detail
