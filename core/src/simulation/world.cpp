#include "simulation/world.hpp"

#include "base/clock.hpp"
#include "diag/dump.hpp"
#include "sched/park.hpp"
#include "sched/spawn.hpp"

namespace dunlin::detail {
namespace {

/// Long enough for a connection to time out on a peer that does not answer its close.
constexpr Duration time_to_leave = 1min;
/// As when the kernel gives a thread's CPU to another. Without it, two requests would seldom be at one line together.
constexpr Duration longest_pause = 1ms;
constexpr WallTime earliest_wall_time = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

constinit World* running_world = nullptr;

/// Each use has a stream of its own, so that one more number for a program does not change every delay.
enum class Stream : std::uint8_t { scheduling, network, program };

std::uint64_t seed_of(Stream stream, std::uint64_t seed) noexcept {
  std::uint64_t state = next_random(seed) + std::to_underlying(stream);
  return next_random(state);
}

}  // namespace

World::World(const SimulationOptions& options, const Setting& setting, Scheduler& scheduler)
    : seed(setting.seed),
      first_descriptor(setting.first_descriptor),
      journal(setting.prints, setting.is_repeated, setting.first_run),
      network(seed_of(Stream::network, seed), journal),
      for_program(seed_of(Stream::program, seed)),
      options_(options),
      scheduler_(scheduler),
      processor_(scheduler.processor(0)),
      scheduling_(seed_of(Stream::scheduling, seed)),
      calls_per_switch_(scheduling_.one_of<std::uint64_t>({2, 4, 16})),
      switches_per_pause_(scheduling_.one_of<std::uint64_t>({0, 4, 32})),
      longest_step_(scheduling_.one_of<Duration>({1us, 20us})),
      limit_(later(simulation_start, options.time_limit)) {
  fake_time = simulation_start;
  fake_wall_offset = earliest_wall_time.time_since_epoch() + for_program.between(0s, std::chrono::years(1)) -
                     simulation_start.time_since_epoch();
  seed_quick_random(for_program.bits() | 1);
  network.add_host("test");
  running_world = this;
}

World::~World() {
  running_world = nullptr;
}

World* World::current() noexcept {
  return Machine::current() != nullptr && is_simulated() ? running_world : nullptr;
}

void World::start(FunctionRef<Result<>(const Context&)> body, std::source_location site) {
  processor_.restart_ids();
  request_spawn([this, body] { run_body(body); }, site, 0,
                [this](const SpawnRequest& request) { processor_.push(prepare(processor_.new_goroutine(), request)); });
}

void World::run_body(FunctionRef<Result<>(const Context&)> body) {
  if (const Result<> outcome = body(ctx_); !outcome) fail("the body failed: " + outcome.error().explain());
  if (options_.has_failed && options_.has_failed()) fail("an expectation has failed");
  journal.add({"test", "the body returns"});
  body_has_returned_ = true;
  network.unblock_all();
  ctx_.cancel();
  // NOLINTNEXTLINE(modernize-loop-convert): it may grow
  for (std::size_t each = 0; each < programs_.size(); ++each) programs_[each].running.wait();
  for (Program& program : programs_) program.main = nullptr;
  hosts_have_returned_ = true;
  limit_ = after(time_to_leave);
  ending.cancel();
}

void World::add_program(std::string_view name, std::function<Result<>(const Context&)> main,
                        std::source_location site) {
  programs_.emplace_back(std::move(main), site);
  launch(network.add_host(name));
}

World::Program& World::program_of(std::size_t host) {
  if (host == 0)
    throw std::invalid_argument("the host \"test\" runs the body, and cannot be stopped, crashed or restarted");
  return programs_[host - 1];
}

void World::launch(std::size_t host) {
  Program& program = program_of(host);
  const CancelContext ctx = program.ctx.emplace(ctx_.with_cancel());
  const Network::Life life = network.boot(host);
  journal.add({network.name_of(host), "starts"});
  const auto run = [this, &program, ctx, life] {
    const Result<> outcome = program.main(ctx);
    if (outcome || network.is_over(life)) return;
    // A server's drain times out if a fault has left it with a client that is silent.
    if (ctx.done() && (outcome.error() == Errc::canceled || outcome.error() == Errc::deadline_exceeded)) return;
    fail(fmt::format("the host {} failed: {}", network.name_of(life.host), outcome.error().explain()));
  };
  {
    const RuntimeCall uninterrupted;
    place_new_goroutines(network.caller);
    program.running.go(run, program.site);
    place_new_goroutines(life);
  }
  settle(0s);
}

void World::settle(Duration longest_wait_for_packets) {
  const RuntimeCall call(RuntimeCall::may_park);
  settlers_.push_back({after(longest_wait_for_packets), &arm(call, Activity::condition)});
  park(call);
}

bool World::wake_settler() {
  const auto found = std::ranges::find_if(settlers_, [this](const Settler& each) {
    return !network.has_packets_under_way() || each.patience_ends <= now();
  });
  if (found == settlers_.end()) return false;
  if (found->parker->claim(Wake::ready)) runnable_.push_back(static_cast<Goroutine*>(found->parker));
  settlers_.erase(found);
  return true;
}

/// They have been started by the goroutine that is running or ran last, and are usually on its host.
void World::place_new_goroutines(Network::Life life) {
  lives_.resize(std::max(lives_.size(), processor_.last_id() + 1), life);
}

void World::gather() {
  place_new_goroutines(network.caller);
  const std::size_t known = runnable_.size();
  processor_.hand_in_queued(runnable_);
  if (runnable_.size() > known && switches_per_pause_ != 0 && scheduling_.one_in(switches_per_pause_)) {
    paused_.emplace(after(scheduling_.between(0s, longest_pause)), runnable_.back());
    runnable_.pop_back();
  }
  for (; !paused_.empty() && paused_.begin()->first <= now(); paused_.erase(paused_.begin()))
    runnable_.push_back(paused_.begin()->second);
  network.run_until(now());
  Woken woken;
  while (network.has_news()) {
    processor_.poller().poll(0s, woken);
    place_new_goroutines(network.caller);  // a hang-up starts one
  }
  woken.ready.append(woken.bereft);
  TimerHeap& timers = processor_.timers();
  while (timers.next() <= now()) timers.expire(now(), SIZE_MAX, woken.ready);
  timers.take_overdue(SIZE_MAX, woken.ready);
  while (!woken.ready.empty()) runnable_.push_back(pop_goroutine(woken.ready));
}

// Each turn takes a little time, so that timers and packets also fall between turns.
Goroutine& World::pick() {
  std::swap(runnable_[scheduling_.below(runnable_.size())], runnable_.back());
  Goroutine& goroutine = *runnable_.back();
  runnable_.pop_back();
  fake_time.store(now() + scheduling_.between(1ns, longest_step_), std::memory_order_release);
  network.caller = goroutine.id < lives_.size() ? lives_[goroutine.id] : Network::Life();  // else a real thread's
  const Activity activity = goroutine.activity;
  if (std::exchange(last_to_run_, goroutine.id) == goroutine.id && activity == Activity::runnable) return goroutine;
  journal.add({network.name_of(network.caller.host),
               activity == Activity::runnable ? "goroutine {0} runs" : "goroutine {0} wakes from: {2}", goroutine.id, 0,
               activity_names[std::to_underlying(activity)], goroutine.site});
  return goroutine;
}

TimePoint World::next_wake() const {
  return std::min(processor_.timers().next(), network.next_event());
}

Goroutine* World::choose() {
  for (;;) {
    if (!failure_.empty() && !ctx_.done()) ctx_.cancel();
    gather();
    if (!journal.difference().empty() && failure_.empty()) fail(journal.difference());
    if (!runnable_.empty()) {
      if (++steps_ <= options_.max_steps) return &pick();
      if (!report_stuck("its goroutines have taken more than max_steps turns")) return nullptr;
    } else if (!paused_.empty()) {
      fake_time.store(std::min(paused_.begin()->first, next_wake()), std::memory_order_release);
    } else if (!wake_settler()) {
      TimePoint next = next_wake();
      for (const Settler& settler : settlers_) next = std::min(next, settler.patience_ends);
      if (scheduler_.goroutines() == 0) return nullptr;
      if (next != never && next <= limit_) {
        fake_time.store(next, std::memory_order_release);
      } else if (!report_stuck(hosts_have_returned_ ? "it has leaked goroutines"
                               : body_has_returned_ ? "a host has not returned, although its context was cancelled"
                               : next == never      ? "deadlock: every goroutine is waiting, and nothing can wake them"
                                                    : "it has reached its time_limit")) {
        return nullptr;
      }
    }
  }
}

// What a cancellation can still end then gives its memory and its sockets back.
bool World::report_stuck(std::string_view why) {
  if (failure_.empty()) {
    fail(why);
    failure_ += "\n" + dump(scheduler_);
  }
  steps_ = 0;
  limit_ = after(1h);
  ctx_.cancel();
  ending.cancel();
  return !std::exchange(has_been_stuck_, true);
}

void World::fail(std::string_view why) {
  if (failure_.empty()) failure_ = fmt::format("{}\nThe last events:\n{}", why, journal.last_events());
}

}  // namespace dunlin::detail
