// The signal's handler only copies the registers and the top of the stack, with one system call. The profiler's thread
// unwinds the copy later. So the handler takes no lock, and may land anywhere: in malloc, the loader or the unwinder.
//
// Each thread has a timer on its *user* time. A timer that counted the kernel's time too could fire inside a system
// call, and end it with EINTR. The kernel's time is added as one sum.

#include <sys/resource.h>
#include <ucontext.h>

#include <filesystem>
#include <ranges>

#include "base/clock.hpp"
#include "base/remote_stack.hpp"
#include "core/internal/profiles.hpp"
#include "diag/own_thread.hpp"
#include "sched/spawn.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration time_between_harvests = 50ms;
constexpr std::size_t red_zone = 128;  // below the stack pointer, where a function may keep things too

struct StackSample {
  enum State : std::uint8_t { free, being_taken, taken };

  std::atomic<State> state{free};
  Registers registers;
  OriginId route;
  int periods;
  std::size_t size;
  std::array<char, std::size_t{32} << 10> stack;
};

struct SampleBox {
  const OwnMemory memory;
  const std::size_t size = 16 * std::size_t{std::max(std::thread::hardware_concurrency(), 1U)};
  // NOLINTNEXTLINE(*-c-arrays): a vector would touch every page
  const std::unique_ptr<StackSample[]> samples = std::make_unique_for_overwrite<StackSample[]>(size);
};

constinit std::atomic<SampleBox*> open_box{nullptr};
constinit std::atomic<int> handlers_running{0};

Registers registers_of(const ucontext_t& context) noexcept {
#ifdef __x86_64__
  const auto get = [&](int name) { return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[name]); };
  return {.instruction = get(REG_RIP), .stack_pointer = get(REG_RSP), .frame_pointer = get(REG_RBP)};
#else
  const mcontext_t& all = context.uc_mcontext;
  return {.instruction = all.pc, .stack_pointer = all.sp, .frame_pointer = all.regs[29]};
#endif
}

void take_sample(SampleBox& box, const siginfo_t& info, const ucontext_t& context) noexcept {
  for (StackSample& sample : std::span(box.samples.get(), box.size)) {
    StackSample::State expected = StackSample::free;
    if (!sample.state.compare_exchange_strong(expected, StackSample::being_taken)) continue;
    const Machine* machine = Machine::current();
    sample.route = machine != nullptr && !machine->is_at_home() ? machine->culprit().label() : 0;
    sample.periods = 1 + info.si_overrun;
    sample.registers = registers_of(context);
    sample.size = box.memory.read_bytes(sample.registers.stack_pointer - red_zone, sample.stack);
    sample.state = StackSample::taken;
    return;
  }
}

void on_profile_signal(int signal, siginfo_t* info, void* context) noexcept;

// The handler stays, since a signal may still be on its way, and SIGPROF's default is to end the process.
constinit SharedSignal profile_signal(SIGPROF, on_profile_signal);

void on_profile_signal(int /*signal*/, siginfo_t* info, void* context) noexcept {
  const int saved_errno = errno;
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &open_box) {
    profile_signal.forward(info, context);
  } else {
    ++handlers_running;
    if (SampleBox* box = open_box) take_sample(*box, *info, *static_cast<ucontext_t*>(context));
    --handlers_running;
  }
  errno = saved_errno;
}

/// One for each of the process's threads, including those that dunlin did not start.
class ProfileTimers {
 public:
  ProfileTimers() = default;
  ProfileTimers(const ProfileTimers&) = delete;
  ProfileTimers& operator=(const ProfileTimers&) = delete;
  ~ProfileTimers() { std::ranges::for_each(timers_ | std::views::values, delete_timer); }

  void follow_threads() {
    std::map<pid_t, int> ended = std::exchange(timers_, {});
    std::error_code ignored;
    for (std::filesystem::directory_iterator each("/proc/self/task", ignored), end; each != end;
         each.increment(ignored)) {
      const pid_t thread = std::stoi(each->path().filename());
      if (timers_.insert(ended.extract(thread)).inserted) continue;
      timers_[thread] = make_user_time_timer(thread, SIGPROF, &open_box);
      set_timer(timers_[thread], cpu_sample_period, cpu_sample_period);
    }
    std::ranges::for_each(ended | std::views::values, delete_timer);
  }

 private:
  std::map<pid_t, int> timers_;
};

void harvest(SampleBox& box, Profile& profile) {
  for (StackSample& sample : std::span(box.samples.get(), box.size)) {
    if (sample.state != StackSample::taken) continue;
    const Backtrace stack = walk_copied_stack(sample.registers, sample.registers.stack_pointer - red_zone,
                                              {sample.stack.data(), sample.size});
    ProfileValue& value = profile[{.route = name_of_route(sample.route), .reason = {}, .stack = stack}];
    value.samples += sample.periods;
    value.time += sample.periods * cpu_sample_period;
    sample.state = StackSample::free;
  }
}

Duration kernel_time() noexcept {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return std::chrono::seconds(usage.ru_stime.tv_sec) + std::chrono::microseconds(usage.ru_stime.tv_usec);
}

Result<Profile> sample_threads(const Context& until) {
  SampleBox box;
  if (SampleBox* none = nullptr; !open_box.compare_exchange_strong(none, &box)) {
    return fail(Errc::full, "another CPU profile is under way");
  }
  const Defer close([] {
    open_box = nullptr;
    while (handlers_running != 0) std::this_thread::sleep_for(1ms);
  });
  profile_signal.install();
  Profile profile;
  const Duration kernel_before = kernel_time();
  for (ProfileTimers timers; !until.done(); harvest(box, profile)) {
    timers.follow_threads();
    until.with_timeout(time_between_harvests).wait();
  }
  const Duration in_kernel = kernel_time() - kernel_before;
  profile[{.route = {}, .reason = "in the kernel", .stack = {}}] = {in_kernel / cpu_sample_period, in_kernel};
  return profile;
}

}  // namespace

Result<Profile> profile_cpu(const Context& until) {
  Result<Profile> profile;
  on_own_thread(*current_scheduler(), [&] { profile = sample_threads(until); });
  return profile;
}

}  // namespace dunlin::detail
