#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "task/signal_watch.hpp"

namespace dunlin::detail {

/// While it lives, SIGUSR2 restarts a server, unless the program handles that signal itself.
class RestartWatch {
 public:
  /// `drain` is called on another thread, once a successor has taken over.
  explicit RestartWatch(std::function<void()> drain);

 private:
  void on_signal();
  void restart(const std::stop_token& stop);

  const std::function<void()> drain_;
  std::atomic<bool> is_restarting_{false};
  std::jthread overlap_thread_;  // while the predecessor drains
  std::jthread thread_;          // the signal thread's, while watch_ lives
  SignalWatch watch_;
};

}  // namespace dunlin::detail
