#include "sched/stall_reporter.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/runtime_log.hpp"
#include "sched/incidents.hpp"
#include "sched/machine.hpp"

namespace dunlin::detail {
namespace {

bool stderr_has_room() noexcept {
  pollfd stream{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  return poll(&stream, 1, 0) > 0;
}

const char* advice_for(const std::optional<KernelWait>& wait) noexcept {
  switch (wait ? wait->call : SYS_read) {
    case SYS_futex:
      return "it waits for a lock, a condition variable or another thread; hold the lock more briefly, or use dunlin's "
             "Mutex, Cond or channels, which do not block the thread";
    case SYS_nanosleep:
    case SYS_clock_nanosleep: return "it sleeps; use dunlin::sleep, or wrap the library call that sleeps in blocking()";
    case KernelWait::page_fault:
      return "it waits for memory to be read from a disk; access that memory inside blocking()";
    default: return "wrap the call in blocking(), which runs it on another thread";
  }
}

}  // namespace

bool StallReporter::consider(const Machine& machine, bool has_computed) noexcept {
  if (machine.probe().is_runnable()) return false;
  const std::optional<KernelWait> wait = machine.probe().kernel_wait();
  if (wait && wait->call == KernelWait::page_fault && has_computed)
    return false;  // it only waits for the kernel's lock
  if (is_writing_.load(std::memory_order_acquire) || !limit_.is_open()) return true;

  const Culprit culprit = machine.culprit();
  const RemoteStack stack = wait ? walk_remote_stack(wait->stack_pointer, wait->instruction) : RemoteStack();
  // The allocator waits only for threads that the runtime has suspended, or that lack a CPU.
  if (stack.is_in_allocator || machine.probe().kernel_wait() != wait || machine.in_runtime()) return false;
  if (!wait && machine.probe().is_runnable()) return false;
  if (!limit_.allow() || !stderr_has_room()) return true;

  join();
  machine_ = &machine;
  culprit_ = culprit;
  advice_ = advice_for(wait);
  trace_ = stack.trace;
  const auto run = [](void* self) -> void* {
    static_cast<StallReporter*>(self)->write();
    static_cast<StallReporter*>(self)->is_writing_.store(false, std::memory_order_release);
    return nullptr;
  };
  is_writing_ = true;
  if (pthread_t thread{}; pthread_create(&thread, nullptr, run, this) == 0) {
    thread_ = thread;
  } else {
    trace_ = {};
    machine_ = nullptr;  // the monitor must not allocate
    run(this);
  }
  return true;
}

void StallReporter::write() const noexcept {
  if (machine_ != nullptr && keeps_incidents) {
    Incident incident = incident_on(*machine_);
    if (incident.goroutine != culprit_.goroutine) incident = {.goroutine = culprit_.goroutine, .start = now()};
    incident.kind = Incident::Kind::stall;
    incident.route = name_of_route(culprit_.route);
    incident.what = fmt::format("it blocked its thread: {}", advice_);
    incident.stack = trace_;
    record_incident(std::move(incident));
  }
  std::array<char, longest_relayed_message> text;
  const auto written = fmt::format_to_n(text.data(), text.size(), "{} has blocked its thread for over {} ms: {}{}",
                                        culprit_, threshold / 1ms, advice_, trace_.describe());
  relay_message({text.data(), written.out});
}

void StallReporter::join() noexcept {
  if (thread_) pthread_join(*std::exchange(thread_, std::nullopt), nullptr);
}

}  // namespace dunlin::detail
