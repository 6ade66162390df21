#include "base/thread_probe.hpp"

#include <dunlin/detail/unique_fd.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>

#include "base/clock.hpp"

namespace dunlin::detail {
namespace {

/// Its address marks the signals that probes send.
char probe_mark;

enum class CpuClock : unsigned { user = 1, total = 2 };

/// The kernel's encoding, of which libc offers only `total`.
clockid_t clock_of(pid_t thread, CpuClock clock) noexcept {
  constexpr unsigned of_one_thread = 4;
  return static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | of_one_thread | static_cast<unsigned>(clock));
}

Duration read_clock(pid_t thread, CpuClock clock) noexcept {
  timespec time{};
  if (thread != 0) clock_gettime(clock_of(thread, clock), &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

using ProcText = std::array<char, 256>;

/// The start of one of a thread's files in /proc; empty if it cannot be read.
std::string_view read_proc(pid_t thread, std::string_view name, ProcText& text) noexcept {
  ProcText path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/self/task/{}/{}", thread, name);
  const UniqueFd file(open(path.data(), O_RDONLY | O_CLOEXEC));
  const ssize_t size = file ? read(file.get(), text.data(), text.size()) : 0;
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace

int make_user_time_timer(pid_t thread, int signal, void* mark) noexcept {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_ptr = mark;
  event._sigev_un._tid = thread;
  int timer = -1;
  return syscall(SYS_timer_create, clock_of(thread, CpuClock::user), &event, &timer) == 0 ? timer : -1;
}

void set_timer(int timer, Duration delay, Duration period) noexcept {
  const itimerspec times{.it_interval = to_timespec(period), .it_value = to_timespec(delay)};
  syscall(SYS_timer_settime, timer, 0, &times, nullptr);
}

void delete_timer(int timer) noexcept {
  syscall(SYS_timer_delete, timer);
}

bool ThreadProbe::sent(const siginfo_t& info) noexcept {
  return info.si_code == SI_TIMER && info.si_value.sival_ptr == &probe_mark;
}

void ThreadProbe::attach() {
  id_ = gettid();
  timer_ = make_user_time_timer(id(), signal, &probe_mark);

  signal_stack_ = std::make_unique_for_overwrite<decltype(signal_stack_)::element_type>();
  const stack_t stack{.ss_sp = signal_stack_->data(), .ss_flags = 0, .ss_size = signal_stack_->size()};
  sigaltstack(&stack, &previous_signal_stack_);

  sigset_t wanted{};
  sigaddset(&wanted, signal);
  pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
}

void ThreadProbe::detach() noexcept {
  delete_timer(timer_.exchange(-1));
  sigaltstack(&previous_signal_stack_, nullptr);
  signal_stack_.reset();
}

Duration ThreadProbe::cpu_time() const noexcept {
  return read_clock(id(), CpuClock::total);
}

Duration ThreadProbe::user_time() const noexcept {
  return read_clock(id(), CpuClock::user);
}

bool ThreadProbe::is_runnable() const noexcept {
  ProcText text;
  const std::string_view status = read_proc(id(), "stat", text);  // "id (name) state ..."
  return !status.empty() && status.substr(status.rfind(')') + 1).starts_with(" R");
}

void ThreadProbe::interrupt_computation() const noexcept {
  set_timer(timer_.load(std::memory_order_relaxed), 1us);
}

void ThreadProbe::cancel_interrupt() const noexcept {
  set_timer(timer_.load(std::memory_order_relaxed), Duration::zero());
}

std::optional<KernelWait> ThreadProbe::kernel_wait() const noexcept {
  ProcText text;
  std::string_view line =
      read_proc(id(), "syscall", text);  // "number arguments... 0xstack 0xinstruction", or "running"
  KernelWait wait;
  if (std::from_chars(line.begin(), line.end(), wait.call).ec != std::errc()) return std::nullopt;
  for (std::uintptr_t* field : {&wait.instruction, &wait.stack_pointer}) {
    const std::size_t start = line.rfind(" 0x");
    if (start == std::string_view::npos) return std::nullopt;
    std::from_chars(line.begin() + start + 3, line.end(), *field, 16);
    line = line.substr(0, start);
  }
  return wait;
}

}  // namespace dunlin::detail
