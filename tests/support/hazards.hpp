// Ways for a goroutine to misbehave.
#pragma once

#include <condition_variable>
#include <mutex>

#include "support/go_test.hpp"

namespace test {

/// Blocks the thread of whoever passes, without the runtime's knowledge, until it is opened.
class ThreadGate {
 public:
  void pass() {
    std::unique_lock lock(mutex_);
    ++arrivals_;
    opened_.wait(lock, [this] { return open_; });
  }

  void open() {
    const std::scoped_lock lock(mutex_);
    open_ = true;
    opened_.notify_all();
  }

  void await_arrivals(std::size_t count) const {
    wait_until([&] { return arrivals_ >= count; });
  }

  [[nodiscard]] std::size_t arrivals() const { return arrivals_; }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = false;
  std::atomic<std::size_t> arrivals_ = 0;
};

/// Returns on another thread.
inline void change_threads() {
  // A pin keeps others off its thread, so a goroutine that takes this one's thread and stays there pushes it away.
  for (const pid_t first = gettid(); gettid() == first;) {
    const CancelContext taken = Context().with_cancel();
    const CancelContext moved = Context().with_cancel();
    go([taken, moved] {
      const ThreadPin pin;
      taken.cancel();
      moved.wait();
    });
    taken.wait();
    moved.cancel();
  }
}

}  // namespace test
