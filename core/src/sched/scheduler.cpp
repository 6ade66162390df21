#include "sched/scheduler.hpp"

#include <mutex>

#include "base/clock.hpp"
#include "base/director.hpp"
#include "base/late_thread_locals.hpp"
#include "base/repeats.hpp"
#include "poll/choose_pollers.hpp"
#include "sched/overflow.hpp"
#include "sched/park.hpp"

namespace dunlin::detail {
struct Schedulers {
  std::mutex mutex;
  std::vector<Scheduler*> running;
  std::vector<Scheduler*> leaked;  // kept reachable, so that a leak checker does not report them
};

/// tools/dunlin-gdb.py starts here.
[[gnu::used]] Schedulers* debugger_root = nullptr;

namespace {

constexpr Duration memory_of_a_long_run = 200ms;

Schedulers& schedulers() {
  static Schedulers* const all = debugger_root = new Schedulers;  // never destroyed: a Runtime may be a static object
  return *all;
}

}  // namespace

Scheduler::Scheduler(Config config)
    : config_(std::move(config)),
      watched_(config_.options.thread_locals_are_harmless ? std::span<const TlsVariable>() : program_thread_locals()),
      stacks_(config_.options.stack_size, Machine::fiber_main),
      idle_(procs()),
      timer_heaps_(procs()),
      extra_machines_(std::make_shared<ExtraMachines>(config_.options.max_blocking_threads)) {
  if (!config_.options.thread_locals_are_harmless) watch_late_thread_locals();
}

Result<std::unique_ptr<Scheduler>> Scheduler::start(Config config) {
  Pollers pollers = DUNLIN_TRY(choose_pollers(config.options.poller, config.options.procs));
  config.options.poller = pollers.kind;
  auto scheduler = std::make_unique<Scheduler>(std::move(config));
  for (auto& poller : pollers.each) {
    const std::size_t index = scheduler->processors_.size();
    scheduler->processors_.push_back(std::make_unique<Processor>(*scheduler, index, std::move(poller)));
  }
  if (Result<> started = scheduler->start_threads(); !started) {
    stop(std::move(scheduler));
    return fail(started.error());
  }
  watch_for_overflows();
  const std::scoped_lock lock(schedulers().mutex);
  schedulers().running.push_back(scheduler.get());
  return scheduler;
}

Result<> Scheduler::start_threads() {
  for (; started_ < procs(); ++started_) DUNLIN_TRY(machines_.hand_over(processor(started_)));
  return is_simulated() ? Result<>() : monitor_.start();
}

void Scheduler::stop(std::unique_ptr<Scheduler> scheduler) noexcept {
  {
    const std::scoped_lock lock(schedulers().mutex);
    std::erase(schedulers().running, scheduler.get());
  }
  scheduler->stopping_.store(true, std::memory_order_release);
  scheduler->monitor_.join();
  scheduler->machines_.stop(scheduler->started_);
  scheduler->extra_machines_->stop();
  spin_until([&] { return scheduler->injecting_.load(std::memory_order_acquire) == 0; });

  // Claimed, a goroutine that is left is passed over by whatever it waits for.
  scheduler->registry_.for_each([](Goroutine& goroutine) {
    std::ignore = goroutine.claim(Wake::canceled);
    if (goroutine.fiber != nullptr) goroutine.fiber->abandon();
  });
  ReadyList woken;
  for (const auto& processor : scheduler->processors_) processor->close_poller(woken);
  std::ignore = keep_own(woken, *scheduler);

  summarize_all_repeats();
  scheduler->stderr_writer_.reset();

  if (scheduler->goroutines() != 0) {
    const std::scoped_lock lock(schedulers().mutex);
    schedulers().leaked.push_back(scheduler.release());
  }
}

bool Scheduler::with_the_only(FunctionRef<void(Scheduler&)> use) {
  const std::scoped_lock lock(schedulers().mutex);
  if (schedulers().running.size() != 1) return false;
  use(*schedulers().running.front());
  return true;
}

bool Scheduler::with_the_callers(FunctionRef<void(Scheduler&)> use) {
  const Machine* machine = Machine::current();
  if (machine == nullptr) return with_the_only(use);
  use(machine->scheduler());
  return true;
}

bool Scheduler::any_running() {
  const std::scoped_lock lock(schedulers().mutex);
  return !schedulers().running.empty();
}

Goroutine& Scheduler::adopt(Registry::Record record) noexcept {
  // A simulation tells who has started a goroutine by the order of the ids.
  if (is_simulated() && Machine::current() != nullptr) return processor(0).adopt(std::move(record));
  const std::uint64_t id = reserve_ids() + 1;
  Goroutine& goroutine = registry_.add(std::move(record), id / id_batch);
  goroutine.id.store(id, std::memory_order_relaxed);
  goroutine.born.store(to_birthday(real_now()), std::memory_order_relaxed);
  spawned_outside_.fetch_add(1, std::memory_order_release);
  return goroutine;
}

void Scheduler::inject(Goroutine& goroutine) noexcept {
  injecting_.fetch_add(1, std::memory_order_relaxed);
  if (Director* simulation = director; simulation != nullptr && Machine::current() == nullptr)
    simulation->refuse("a real thread has woken or started a goroutine; use go() in place of the thread");
  global_queue_.push(goroutine);
  idle_.announce_work();
  injecting_.fetch_sub(1, std::memory_order_release);
}

void Scheduler::add_preempted(Goroutine& goroutine) noexcept {
  count_preemption();
  goroutine.origin().runs_long_until = real_now() + memory_of_a_long_run;
  if (!goroutine.has_run_long) {
    goroutine.has_run_long = true;
    goroutine.origin().suspect_long_runs(real_now());
    goroutine.origin().requests_since_long_run = 0;
  }
  goroutine.activity.store(Activity::preempted, std::memory_order_relaxed);
  preempted_.push(goroutine);
  idle_.announce_work();
}

TimePoint Scheduler::trim(TimePoint moment, Duration period) noexcept {
  TimePoint next = never;
  TimePoint due = next_aging_.load(std::memory_order_relaxed);
  if (moment >= due && next_aging_.compare_exchange_strong(due, moment + period, std::memory_order_relaxed)) {
    for (FiberPool& pool : stacks_) pool.age();
    if (heap_trimmer_.observe(goroutines())) next = moment + period;
  } else if (heap_trimmer_.is_due(goroutines())) {
    next = due;
  }
  for (FiberPool& pool : stacks_) {
    if (pool.trim()) return moment;
    if (!pool.empty()) next = moment + period;
  }
  return next;
}

std::uint64_t Scheduler::total(std::atomic<std::uint64_t> Processor::Counters::* counter) const noexcept {
  std::uint64_t sum = 0;
  for (const auto& processor : processors_) sum += (processor->counters().*counter).load(std::memory_order_acquire);
  return sum;
}

std::size_t Scheduler::goroutines() const noexcept {
  // The ends are read first, so each end that is counted has its start counted too.
  const std::uint64_t finished = total(&Processor::Counters::finished);
  return total(&Processor::Counters::spawned) + spawned_outside_.load(std::memory_order_acquire) - finished;
}

Stats Scheduler::stats() const noexcept {
  return {
      .goroutines = goroutines(),
      .threads = machines_.threads() + extra_machines_->threads(),
      .procs = procs(),
      .poller = config_.options.poller,
      .spawned = total(&Processor::Counters::spawned) + spawned_outside_.load(std::memory_order_relaxed),
      .steals = total(&Processor::Counters::steals),
      .panics = panics_.load(std::memory_order_relaxed),
      .connection_errors = total(&Processor::Counters::connection_errors),
      .handoffs = monitor_.handoffs(),
      .preemptions = preemptions_.load(std::memory_order_relaxed),
      .blocking_calls = extra_machines_->calls(),
      .blocking_threads = extra_machines_->threads(),
  };
}

}  // namespace dunlin::detail
