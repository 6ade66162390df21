// One seed: its clock, its goroutines and its hosts.
//
// Only the simulation's thread uses it. A goroutine that calls it is never switched out meanwhile, except in a wait.
#pragma once

#include <dunlin/simulation.hpp>

#include "base/director.hpp"
#include "sched/scheduler.hpp"
#include "simulation/network.hpp"

namespace dunlin::detail {

class World {
 public:
  struct Setting {
    std::uint64_t seed;
    int first_descriptor;  // a new one for each seed, so that an earlier seed's socket is not taken for one of these
    bool prints;
    bool is_repeated;
    const Journal::Story* first_run;  // if this is the repeat
  };

  /// A host's program.
  struct Program {
    std::function<Result<>(const Context&)> main;
    std::source_location site;
    std::optional<CancelContext> ctx = {};
    WaitGroup running = {};
  };

  World(const SimulationOptions& options, const Setting& setting, Scheduler& scheduler);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  /// Null on another thread, and between seeds.
  static World* current() noexcept;

  void start(FunctionRef<Result<>(const Context&)> body, std::source_location site);
  /// Null when every goroutine has ended, or none of them will.
  Goroutine* choose();
  bool wants_switch() noexcept { return scheduling_.one_in(calls_per_switch_); }

  /// Only the first counts. The seed then winds down, as if its body had returned.
  void fail(std::string_view why);
  /// With the last events. Empty if there is none.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }

  // For the seed's goroutines.

  void add_program(std::string_view name, std::function<Result<>(const Context&)> main, std::source_location site);
  Program& program_of(std::size_t host);
  void launch(std::size_t host);
  void settle(Duration longest_wait_for_packets);

  const std::uint64_t seed;
  const int first_descriptor;
  Journal journal;
  Network network;
  Dice for_program;
  const CancelContext ending = Context().with_cancel();  // for dunlin's own background goroutines

 private:
  struct Settler {
    TimePoint patience_ends;
    Parker* parker;
  };

  void run_body(FunctionRef<Result<>(const Context&)> body);
  void place_new_goroutines(Network::Life life);
  void gather();
  Goroutine& pick();
  [[nodiscard]] TimePoint next_wake() const;
  bool wake_settler();
  /// Returns false if the seed has been stuck before.
  bool report_stuck(std::string_view why);

  const SimulationOptions& options_;
  Scheduler& scheduler_;
  Processor& processor_;
  Dice scheduling_;
  const std::uint64_t calls_per_switch_;
  const std::uint64_t switches_per_pause_;  // zero for none
  const Duration longest_step_;

  const CancelContext ctx_ = Context().with_cancel();
  std::deque<Program> programs_;      // of the hosts after the first
  std::vector<Network::Life> lives_;  // by the ids of goroutines
  std::vector<Goroutine*> runnable_;
  std::multimap<TimePoint, Goroutine*> paused_;  // by when they may go on
  std::vector<Settler> settlers_;
  std::uint64_t last_to_run_ = 0;  // its id
  std::uint64_t steps_ = 0;
  TimePoint limit_;
  bool body_has_returned_ = false;
  bool hosts_have_returned_ = false;
  bool has_been_stuck_ = false;
  std::string failure_;
};

}  // namespace dunlin::detail
