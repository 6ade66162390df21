// The seeds, one after another. They share a runtime, since to start one would take longer than most seeds do.
#include <dunlin/detail/decimal.hpp>

#include <cstdlib>
#include <mutex>

#include "base/clock.hpp"
#include "base/event.hpp"
#include "diag/dump.hpp"
#include "runtime/start.hpp"
#include "simulation/system_calls.hpp"
#include "simulation/world.hpp"

namespace dunlin::detail {

/// For gdb, after a crash.
[[gnu::used]] std::uint64_t simulated_seed = 0;

namespace {

constexpr std::uint64_t seeds_always_repeated = 3;
constexpr std::uint64_t seeds_per_repeat = 64;

Result<std::optional<std::uint64_t>> number_in_environment(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): only setenv races with it
  if (text == nullptr || *text == '\0') return std::nullopt;
  if (const std::optional<std::uint64_t> number = parse_decimal(text)) return number;
  return fail(std::errc::invalid_argument, fmt::format("{} must be a whole number", name));
}

class Simulation final : public Director {
 public:
  Simulation(SimulationOptions options, bool is_replay, FunctionRef<Result<>(const Context&)> body,
             std::source_location site)
      : options_(std::move(options)), is_replay_(is_replay), body_(body), site_(site) {}

  /// For the calling thread. False if a goroutine has kept the simulation's thread, which may then yet use this.
  bool await_end() {
    may_begin_.set();
    for (std::uint64_t before = UINT64_MAX;
         !has_ended_.wait(is_replay_ ? never : later(real_now(), options_.timeout));) {
      if (const std::uint64_t turns = turns_; std::exchange(before, turns) == turns) return false;
    }
    return true;
  }

  [[nodiscard]] Result<SimulationReport> outcome() const {
    return failure_.empty() ? Result<SimulationReport>(report_) : failed(failure_);
  }

  [[nodiscard]] std::unexpected<Error> failed(std::string_view why) const {
    const std::uint64_t seed = seed_;
    const Error error(std::errc::state_not_recoverable,
                      fmt::format("seed {0} has failed; to replay it, set DUNLIN_SEED={0}\n{1}", seed, why));
    return fail(error.with_detail(FailedSeed{seed}));
  }

 private:
  Goroutine* next(Processor& /*processor*/) noexcept override {
    if (turns_++ == 0) may_begin_.wait();
    for (;;) {
      if (!world_ && !begin_seed()) break;
      if (has_complaint_) {
        const std::scoped_lock lock(mutex_);
        world_->fail(complaint_);
      }
      if (Goroutine* goroutine = world_->choose()) return goroutine;
      if (!end_seed()) break;
    }
    has_ended_.set();
    return nullptr;
  }

  bool begin_seed() {
    if (report_.seeds == options_.seeds) return false;
    simulated_seed = seed_ = options_.first_seed + report_.seeds;
    const bool is_repeated =
        !is_replay_ && (report_.seeds < seeds_always_repeated || report_.seeds % seeds_per_repeat == 0);
    const World::Setting setting{seed_, first_descriptor_, is_replay_, is_repeated,
                                 first_run_ ? &*first_run_ : nullptr};
    world_ = std::make_unique<World>(options_, setting, Machine::current()->scheduler());
    world_->start(body_, site_);
    return true;
  }

  bool end_seed() {
    World& world = *world_;
    if (const SimSocket* socket = world.network.any_open_socket())
      world.fail(fmt::format("it has leaked socket {} of {}; make clients and pools inside the body", socket->number,
                             world.network.name_of(socket->host)));
    if (options_.has_failed && options_.has_failed()) world.fail("an expectation has failed");
    world.journal.add({"test", "the seed ends"});
    if (!world.journal.difference().empty()) world.fail(world.journal.difference());
    failure_ = world.failure();
    if (!failure_.empty()) return false;

    first_descriptor_ =
        first_simulated_descriptor +
        (first_descriptor_ + static_cast<int>(world.network.sockets_made())) % (first_simulated_descriptor / 2);
    if (!first_run_ && !world.journal.story.empty()) {
      first_run_ = std::move(world.journal.story);
    } else {
      first_run_.reset();
      ++report_.seeds;
      report_.events += world.journal.count();
      report_.fingerprint = next_random(report_.fingerprint) ^ world.journal.hash();
    }
    world_.reset();
    return true;
  }

  bool wants_switch() noexcept override { return world_->wants_switch(); }

  void refuse(std::string_view why) noexcept override {
    if (World* world = World::current()) return world->fail(why);
    const std::scoped_lock lock(mutex_);
    if (!has_complaint_.exchange(true)) complaint_ = why;
  }

  bool keep_in_journal(std::string_view log_line) noexcept override {
    World* world = World::current();
    if (world != nullptr) world->journal.add_log_line(world->network.name_of(world->network.caller.host), log_line);
    return world != nullptr;
  }

  std::uint64_t draw() noexcept override {
    if (World* world = World::current()) return world->for_program.bits();
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }

  Context ending() noexcept override {
    return World::current() != nullptr ? Context(World::current()->ending) : Context();
  }

  const SimulationOptions options_;
  const bool is_replay_;
  const FunctionRef<Result<>(const Context&)> body_;
  const std::source_location site_;

  // The simulation's thread has these, until it has ended.
  std::unique_ptr<World> world_;
  std::optional<Journal::Story> first_run_;  // of the seed that is being repeated
  int first_descriptor_ = first_simulated_descriptor;
  SimulationReport report_;
  std::string failure_;

  Event may_begin_;
  Event has_ended_;
  std::atomic<std::uint64_t> seed_ = 0;
  std::atomic<std::uint64_t> turns_ = 0;
  std::mutex mutex_;
  std::string complaint_;  // mutex_; from another thread
  std::atomic<bool> has_complaint_ = false;
};

/// The stacks of goroutines that never ended refer to it. It stays reachable, so that a leak checker is quiet.
void abandon(std::unique_ptr<Simulation> simulation) {
  static auto* const all = new std::vector<std::unique_ptr<Simulation>>;
  all->push_back(std::move(simulation));
}

}  // namespace

Result<SimulationReport> simulate(const SimulationOptions& options, FunctionRef<Result<>(const Context&)> body,
                                  std::source_location site) {
  const std::optional<std::uint64_t> only_seed = DUNLIN_TRY(number_in_environment("DUNLIN_SEED"));
  const std::optional<std::uint64_t> count = DUNLIN_TRY(number_in_environment("DUNLIN_SEEDS"));
  SimulationOptions chosen = options;
  chosen.first_seed = only_seed.value_or(options.first_seed);
  chosen.seeds = only_seed ? 1 : count.value_or(options.seeds);
  if (chosen.seeds == 0) return fail(std::errc::invalid_argument, "a simulation needs at least one seed");
  if (TimePoint real_clock;
      Scheduler::any_running() || !fake_time.compare_exchange_strong(real_clock, simulation_start))
    return fail(std::errc::device_or_resource_busy, "a simulation must be the only runtime in its process");

  auto simulation = std::make_unique<Simulation>(std::move(chosen), only_seed.has_value(), body, site);
  director = simulation.get();
  const Defer restore([] {
    kernel = real_kernel;
    director = nullptr;
    fake_time = TimePoint();
  });
  Options runtime{.procs = 1, .poller = Poller::epoll};
  runtime.thread_locals_are_harmless = true;
  runtime.memory_budget = std::size_t{1} << 30;  // the default depends on the machine
  runtime.on_panic = [](const Panic& panic) { director.load()->refuse(panic.report); };
  std::unique_ptr<Scheduler> scheduler = DUNLIN_TRY(start_scheduler(runtime));
  kernel = simulated_kernel;

  const bool has_ended = simulation->await_end();
  Result<SimulationReport> outcome = has_ended ? simulation->outcome()
                                               : simulation->failed(
                                                     "a goroutine has kept the thread for longer than the timeout. It "
                                                     "computes, or blocks on a real lock, thread or socket\n" +
                                                     dump(*scheduler));
  const bool has_leaked = scheduler->goroutines() != 0;
  Scheduler::stop(std::move(scheduler));
  if (has_leaked) abandon(std::move(simulation));
  return outcome;
}

}  // namespace dunlin::detail
