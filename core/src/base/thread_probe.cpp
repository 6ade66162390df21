#include "base/thread_probe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <dunlin/detail/unique_fd.hpp>

#include "base/clock.hpp"

namespace dunlin::detail {
namespace {

/// Its address marks the signals that probes send.
char probe_mark;

using ProcText = std::array<char, 64>;

/// The start of one of a thread's files in /proc; empty if it cannot be read.
std::string_view read_proc(pid_t thread, std::string_view name, ProcText& text) noexcept {
  ProcText path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/self/task/{}/{}", thread, name);
  const UniqueFd file(open(path.data(), O_RDONLY | O_CLOEXEC));
  const ssize_t size = file ? read(file.get(), text.data(), text.size()) : 0;
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace

bool ThreadProbe::sent(const siginfo_t& info) noexcept {
  return (info.si_code == SI_TIMER || info.si_code == SI_QUEUE) && info.si_value.sival_ptr == &probe_mark;
}

void ThreadProbe::attach() {
  id_ = gettid();
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  clock_ = clock;

  // The system calls are made directly, because the kernel's number for a timer is safe to use after it is deleted.
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_ptr = &probe_mark;
  event._sigev_un._tid = id();
  int timer = -1;
  syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer);
  timer_ = timer;

  signal_stack_ = std::make_unique_for_overwrite<decltype(signal_stack_)::element_type>();
  const stack_t stack{.ss_sp = signal_stack_->data(), .ss_flags = 0, .ss_size = signal_stack_->size()};
  sigaltstack(&stack, &previous_signal_stack_);

  sigset_t wanted{};
  sigaddset(&wanted, signal);
  pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
}

void ThreadProbe::detach() noexcept {
  syscall(SYS_timer_delete, timer_.exchange(-1));
  sigaltstack(&previous_signal_stack_, nullptr);
  signal_stack_.reset();
}

Duration ThreadProbe::cpu_time() const noexcept {
  timespec time{};
  clock_gettime(clock_.load(std::memory_order_relaxed), &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

bool ThreadProbe::is_runnable() const noexcept {
  ProcText text;
  const std::string_view status = read_proc(id(), "stat", text);  // "id (name) state ..."
  return !status.empty() && status.substr(status.rfind(')') + 1).starts_with(" R");
}

void ThreadProbe::interrupt_after(Duration cpu_time) const noexcept {
  const itimerspec once{.it_interval = {}, .it_value = to_timespec(cpu_time)};
  syscall(SYS_timer_settime, timer_.load(std::memory_order_relaxed), 0, &once, nullptr);
}

bool ThreadProbe::interrupt_futex_wait() const noexcept {
  ProcText text;
  const std::string_view call = read_proc(id(), "syscall", text);
  int number = -1;
  std::from_chars(call.begin(), call.end(), number);
  siginfo_t info{};
  info.si_code = SI_QUEUE;
  info.si_value.sival_ptr = &probe_mark;
  return number == SYS_futex && syscall(SYS_rt_tgsigqueueinfo, getpid(), id(), signal, &info) == 0;
}

}  // namespace dunlin::detail
