// The worker processes, and how their parent directs them.
//
// Each cue is a pipe that the parent closes, so one call reaches every worker, and a parent that is killed gives all
// the cues at once: no worker outlives it. Workers report through shared memory.
#pragma once

#include <csignal>
#include <memory>
#include <span>

#include "plan.hpp"
#include "tally.hpp"

namespace load_tester {

/// What a worker has finished.
enum class Stage : std::uint8_t { none, ramp, load };

class Crew {
 public:
  /// Forks, so the process must have no runtime. It returns only in the parent.
  static Result<std::unique_ptr<Crew>> start(const Plan& plan);

  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  /// Has the workers close their connections, and waits until they have gone.
  ~Crew();

  /// A moment before any worker began its ramp.
  [[nodiscard]] TimePoint started() const noexcept { return started_; }

  /// Returns the moment at which the load starts.
  TimePoint begin_load();
  /// Abandons the requests in flight. The connections stay open.
  void halt() noexcept { halt_.give(); }

  /// When the last worker finished `stage`, if they all have. One that has died is counted as an error, and as done.
  std::optional<TimePoint> finished(Stage stage);

  [[nodiscard]] std::unique_ptr<Tally> sum() const;

 private:
  /// A pipe, whose close all the workers see at once.
  struct Cue {
    Cue() = default;
    Cue(const Cue&) = delete;
    Cue& operator=(const Cue&) = delete;
    ~Cue();

    Result<> open();
    void give() noexcept;
    [[nodiscard]] bool await(const Context& ctx) const;

    int reader = -1;
    int writer = -1;
  };

  struct Desk {
    void finish(Stage done) noexcept;

    Tally tally;
    std::atomic<TimePoint> load_start;
    std::atomic<TimePoint> finished_at;
    std::atomic<Stage> stage;
  };

  explicit Crew(const Plan& plan) noexcept : plan_(plan) {}

  [[noreturn]] void become_worker(std::size_t index, const sigset_t& mask);
  void work(const Context& ctx, std::size_t index);
  void notice_deaths();

  const Plan& plan_;
  const TimePoint started_ = now();
  std::span<Desk> desks_;
  std::vector<pid_t> pids_;  // zero once it has been waited for
  Cue begin_;
  Cue halt_;
  Cue leave_;
};

}  // namespace load_tester
