#pragma once

#include <ctime>

#include "base/clock.hpp"

namespace dunlin::detail {

/// The CPU time that a handler takes in its first second. Each reading is a system call, so it is started only for a
/// request that has been in the lobby. `thread` stands for the caller's thread, whose clock is read.
class RequestMeter {
 public:
  [[nodiscard]] bool is_on() const noexcept { return ends_ != TimePoint(); }

  void start(const void* thread) noexcept {
    *this = {};
    ends_ = real_now() + 1s;
    resume(thread);
  }

  /// These two go around a park. A stretch in which the goroutine has changed threads is left out.
  void pause(const void* thread) noexcept {
    if (thread == thread_) total_ += thread_time() - resumed_at_;
    if (before_first_park_ == Duration::max()) before_first_park_ = total_;
  }
  void resume(const void* thread) noexcept {
    thread_ = real_now() < ends_ ? thread : nullptr;
    if (thread_ != nullptr) resumed_at_ = thread_time();
  }

  void stop(const void* thread) noexcept {
    pause(thread);
    ends_ = {};
  }

  [[nodiscard]] Duration total() const noexcept { return total_; }
  [[nodiscard]] Duration after_first_park() const noexcept { return total_ - before_first_park_; }

 private:
  static Duration thread_time() noexcept {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1s + time.tv_nsec * 1ns;
  }

  TimePoint ends_;
  const void* thread_ = nullptr;
  Duration resumed_at_ = {};
  Duration total_ = {};
  Duration before_first_park_ = Duration::max();
};

}  // namespace dunlin::detail
