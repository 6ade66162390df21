// The calling thread watches the test from outside: it moves the fake clock, and notices when nothing can move.

#include <dunlin/test.hpp>

#include <thread>

#include "base/clock.hpp"
#include "diag/dump.hpp"
#include "runtime/start.hpp"
#include "sched/spawn.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration shortest_pause = 10us;
constexpr Duration longest_pause = 2ms;
constexpr Duration deadlock_check_period = 100ms;

class Watcher {
 public:
  Watcher(Scheduler& scheduler, const TestOptions& options) : scheduler_(scheduler), options_(options) {}

  Result<> await_body(WaitGroup& body) {
    const TimePoint start = real_now();
    TimePoint next_check = start + deadlock_check_period;
    const Context at_once = Context().with_deadline(TimePoint());
    while (!body.wait(options_.fake_clock ? at_once : Context().with_timeout(deadlock_check_period))) {
      if (options_.fake_clock) move_clock_or_pause(never, [&] { return body.wait(at_once).has_value(); });
      if (real_now() - start > options_.timeout) return complaint(Errc::deadline_exceeded, "the test ran out of time");
      if (real_now() < next_check) continue;
      next_check = real_now() + deadlock_check_period;
      // A body that has just ended has left no goroutine that could move.
      if (is_deadlocked() && !body.wait(at_once))
        return complaint(std::errc::resource_deadlock_would_occur,
                         "deadlock: every goroutine is waiting, and nothing can wake them");
    }
    return {};
  }

  Result<> await_others() {
    scheduler_.ending().cancel();
    const TimePoint start = real_now();
    const TimePoint fake_limit = after(options_.runtime.exit_grace);
    while (scheduler_.goroutines() != 0) {
      if (real_now() - start > options_.runtime.exit_grace)
        return complaint(std::errc::device_or_resource_busy, "the test leaked goroutines");
      move_clock_or_pause(fake_limit, [] { return false; });
    }
    return {};
  }

 private:
  std::unexpected<Error> complaint(const Error& error, std::string_view what) {
    return fail(error, fmt::format("{}\n{}", what, dump(scheduler_)));
  }

  std::uint64_t ticks() const noexcept { return scheduler_.total(&Processor::Counters::ticks); }

  void move_clock_or_pause(TimePoint limit, FunctionRef<bool()> is_over) {
    if (options_.fake_clock && everything_is_parked() && !is_over()) {
      TimePoint next = never;
      for (std::size_t i = 0; i < scheduler_.procs(); ++i)
        next = std::min(next, scheduler_.processor(i).timers().next());
      if (next != never && next <= limit) {
        fake_time.store(std::max(next, now()), std::memory_order_release);
        wake_processors();
        pause_ = shortest_pause;
        return;
      }
    }
    std::this_thread::sleep_for(pause_);
    pause_ = std::min(pause_ + pause_ / 4, longest_pause);
  }

  /// Returns once each P has polled, or has turned out to be busy.
  void wake_processors() {
    for (std::size_t i = 0; i < scheduler_.procs(); ++i) {
      Processor& processor = scheduler_.processor(i);
      const std::uint64_t before = ticks();
      const std::uint64_t naps = processor.counters().naps.load();
      processor.poller().wake();
      spin_until([&] {
        return processor.counters().naps.load() != naps || ticks() != before || !nothing_else_is_under_way();
      });
    }
  }

  bool nothing_else_is_under_way() {
    return scheduler_.extra_machines()->are_idle() && scheduler_.surveys() == 0 &&
           std::ranges::all_of(scheduler_.machines().machines(), &Machine::is_at_home);
  }

  /// Bytes may be on their way between two goroutines, so every P polls twice more and has to find nothing: once to
  /// submit its sends, and once to reap what they brought.
  bool everything_is_parked() {
    const auto is_quiet = [this] {
      return nothing_else_is_under_way() && scheduler_.global_queue().empty() && !scheduler_.has_work_for_later() &&
             scheduler_.idle().all_asleep();
    };
    const std::uint64_t before = ticks();
    if (!is_quiet()) return false;
    wake_processors();
    wake_processors();
    return is_quiet() && ticks() == before;
  }

  bool is_deadlocked() {
    bool stuck = std::exchange(last_ticks_, ticks()) == ticks() && scheduler_.surveys() == 0;
    if (stuck) {
      scheduler_.registry().for_each([&](const Goroutine& goroutine) {
        const Activity activity = goroutine.activity.load();
        const bool waits_for_the_world = activity == Activity::blocking || activity == Activity::io_read ||
                                         activity == Activity::io_write || activity == Activity::hibernating;
        stuck &= goroutine.wake() == Wake::pending && goroutine.sight().deadline == never && !waits_for_the_world;
      });
      stuck &= last_ticks_ == ticks();  // or one may have run, and ended, before it was looked at
    }
    if (!stuck) last_movement_ = real_now();
    return real_now() - last_movement_ > options_.deadlock_after;
  }

  Scheduler& scheduler_;
  const TestOptions& options_;
  Duration pause_ = shortest_pause;
  std::uint64_t last_ticks_ = 0;
  TimePoint last_movement_ = real_now();
};

/// What the body's goroutine uses. It is left behind with that goroutine, if the test fails to end.
struct Trial {
  CancelContext ctx = Context().with_cancel();
  WaitGroup running;
  Result<> result;
};

}  // namespace

Result<> run_test(const TestOptions& options, FunctionRef<Result<>(const Context&)> body, std::source_location site) {
  TimePoint real_clock;
  if (options.fake_clock && !fake_time.compare_exchange_strong(real_clock, real_now())) {
    return fail(std::errc::device_or_resource_busy, "another test is using the fake clock");
  }
  if (options.fake_clock) fake_wall_offset = options.wall_time.time_since_epoch() - now().time_since_epoch();
  const Defer restore_clock([&] {
    if (options.fake_clock) fake_time = TimePoint();
  });
  std::unique_ptr<Scheduler> scheduler = DUNLIN_TRY(start_scheduler(options.runtime, options.shuffle_seed));
  const Defer stop([&] { Scheduler::stop(std::move(scheduler)); });

  const auto trial = std::make_shared<Trial>();
  trial->running.add();
  const auto main = [trial, body] {
    const Result<> survived = recover([&] { trial->result = body(trial->ctx); }, [] { return "a test"; });
    if (!survived) trial->result = survived;
    trial->running.done();
  };
  request_spawn(main, site, 0, [&](const SpawnRequest& request) { spawn_in(*scheduler, request); });

  Watcher watcher(*scheduler, options);
  DUNLIN_TRY(watcher.await_body(trial->running));
  trial->ctx.cancel();
  const Result<> leaks = watcher.await_others();
  return trial->result ? leaks : trial->result;
}

}  // namespace dunlin::detail
