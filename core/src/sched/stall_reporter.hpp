// Saying which code has blocked its thread, and what to do about it.
#pragma once

#include <pthread.h>

#include <atomic>
#include <optional>

#include "base/remote_stack.hpp"
#include "core/internal/log.hpp"
#include "sched/origin.hpp"

namespace dunlin::detail {

class Machine;

/// For the monitor alone. Naming frames takes long, so a thread is started for each report.
class StallReporter {
 public:
  static constexpr Duration threshold = 20ms;

  /// For a thread that has been without a P for that long. Returns false if it is not to blame just now.
  bool consider(const Machine& machine, bool has_computed) noexcept;

  void join() noexcept;

 private:
  void write() const noexcept;

  LogLimit limit_;
  std::optional<pthread_t> thread_;
  std::atomic<bool> is_writing_{false};  // while it is set, the rest belongs to the thread
  const Machine* machine_ = nullptr;
  Culprit culprit_;
  const char* advice_ = "";
  Backtrace trace_;
};

}  // namespace dunlin::detail
