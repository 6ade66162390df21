#include "sched/monitor.hpp"

#include <poll.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

/// A blocked thread is suspected at one look and confirmed at a quick second one, so it keeps its P for about 1 ms.
constexpr Duration look_period = 850us;
constexpr Duration second_look = 50us;

/// How long a thread that has lost its P may compute before it must queue for one.
constexpr Duration computing_without_processor = 2ms;

constexpr Duration stall_worth_reporting = 20ms;
constexpr std::size_t most_stalls_followed = 256;

/// A thread that the monitor itself keeps off the CPU looks the same, and so does one on a busy machine.
std::optional<Duration> time_if_stopped(const ThreadProbe& probe) noexcept {
  const Duration time = probe.cpu_time();
  return probe.cpu_time() == time ? std::optional(time) : std::nullopt;
}

bool stderr_has_room() noexcept {
  pollfd stream{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  return poll(&stream, 1, 0) > 0;
}

}  // namespace

Result<> Monitor::start() {
  watches_.resize(scheduler_.procs());
  stalls_.reserve(most_stalls_followed);
  const auto run = [](void* monitor) -> void* {
    static_cast<Monitor*>(monitor)->main();
    return nullptr;
  };
  pthread_t thread{};
  if (const int error = pthread_create(&thread, nullptr, run, this); error != 0) {
    return fail(system_error(error).wrap("cannot start a thread"));
  }
  thread_ = thread;
  return {};
}

void Monitor::join() noexcept {
  wakeup_.set();
  if (thread_) pthread_join(*thread_, nullptr);
}

void Monitor::main() noexcept {
  pthread_setname_np(pthread_self(), "dunlin-monitor");
  for (std::uint64_t last_ticks = 0; !scheduler_.stopping();) {
    bool look_again = false;
    for (std::size_t i = 0; i < watches_.size(); ++i) look_again |= look_at(scheduler_.processor(i), watches_[i]);
    report_stalls();

    const std::uint64_t ticks = scheduler_.total(&Processor::Counters::ticks);
    if (std::exchange(last_ticks, ticks) == ticks) doze();
    wakeup_.wait(real_now() + (look_again ? second_look : look_period));
  }
}

/// Sleeps for as long as every P does.
void Monitor::doze() noexcept {
  dozing_.store(true, std::memory_order_relaxed);
  full_fence();  // pairs with rouse
  if (scheduler_.idle().all_asleep() && !scheduler_.stopping())
    wakeup_.wait(stalls_.empty() ? never : stalls_.front().report_at);
  dozing_.store(false, std::memory_order_relaxed);
}

/// Returns whether the P needs another look soon.
bool Monitor::look_at(Processor& processor, Watch& watch) noexcept {
  Machine* holder = processor.lease().holder();
  if (holder == nullptr || processor.is_idle()) {
    watch = {};
    return false;
  }
  processor.hurry();
  limit_slice(processor, *holder, watch);

  const std::optional<Duration> suspicion = std::exchange(watch.stopped_at, std::nullopt);
  const std::optional<Duration> stopped_at = holder->in_runtime() ? std::nullopt : time_if_stopped(holder->probe());
  if (!stopped_at) return false;
  if (stopped_at != suspicion) {
    watch.stopped_at = stopped_at;
    return !suspicion;
  }

  const std::uint64_t offers = holder->offers();
  if (holder->probe().is_runnable() || !retake(processor, *holder)) return false;
  bump(handoffs_);
  if (stalls_.size() < stalls_.capacity()) stalls_.push_back({holder, offers, real_now() + stall_worth_reporting});
  return true;  // those that block tend to come together
}

/// Time is counted on the thread's CPU clock, so that a goroutine is not blamed for a machine that is busy.
void Monitor::limit_slice(Processor& processor, Machine& holder, Watch& watch) noexcept {
  const std::uint64_t slices = processor.counters().slices.load(std::memory_order_relaxed);
  if (watch.holder != &holder || watch.slices != slices) {
    watch = {.holder = &holder, .slices = slices, .slice_began = {}, .stopped_at = {}};
    return;
  }
  const Duration cpu_time = holder.probe().cpu_time();
  if (!watch.slice_began) watch.slice_began = cpu_time - look_period;
  const Duration used = cpu_time - *watch.slice_began;
  if (used < time_slice) return;
  processor.request_preemption();
  if (holder.in_runtime()) return;
  if (used >= 2 * time_slice && retake(processor, holder)) {
    scheduler_.count_preemption();
  } else {
    holder.suspend_after(1us);
  }
}

bool Monitor::retake(Processor& processor, Machine& holder) noexcept {
  if (!scheduler_.machines().hand_to_spare(processor, [&] { return holder.retake(processor); })) return false;
  holder.suspend_after(computing_without_processor);
  return true;
}

void Monitor::report_stalls() noexcept {
  std::erase_if(stalls_, [&](const Stall& stall) {
    const Machine& machine = *stall.machine;
    if (machine.in_runtime() || machine.offers() != stall.offers) return true;
    if (real_now() < stall.report_at) return false;
    if (stall_reports_.allow() && stderr_has_room()) {
      log_without_allocating(
          "goroutine {}, started at {}:{}, has blocked its thread for over {} ms; wrap the call in blocking()",
          machine.goroutine_id(), machine.spawn_site().file_name(), machine.spawn_site().line(),
          stall_worth_reporting / 1ms);
    }
    return true;
  });
}

}  // namespace dunlin::detail
