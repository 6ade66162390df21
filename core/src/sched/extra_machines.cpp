#include "sched/extra_machines.hpp"

#include <dunlin/core/local.hpp>

#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "base/clock.hpp"
#include "base/held_locks.hpp"
#include "base/runtime_log.hpp"
#include "sched/park.hpp"

namespace dunlin::detail {
namespace {

using Stage = BlockingCall::Stage;

constexpr Duration idle_lifetime = 2s;

DUNLIN_THREAD_LOCAL(on_extra_machine, bool);

/// From Linux 6.12, a thread that wakes goes ahead of one that has asked for a longer slice. So a P does not wait for
/// a CPU behind threads that are copying files; and their share of the CPU is the same.
void ask_for_long_slices() noexcept {
  constexpr Duration slice = 50ms;
  constexpr std::uint64_t reset_on_fork = 1;
  struct {  // the kernel's sched_attr, whose header clashes with libc's
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER) return;
  attributes.flags = reset_on_fork;
  attributes.runtime = slice.count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

bool ExtraMachines::is_this_thread() noexcept {
  not_pure();
  return on_extra_machine.value;
}

void ExtraMachines::submit(BlockingCall& call, Parker& waiter) noexcept {
  call.waiter = &waiter;
  call.is_urgent = others_may_wait_for(held_locks());
  Lock lock(lock_);
  call.is_urgent ? queue_.push_front(call) : queue_.push_back(call);
  summon(lock);
}

/// Every thread may be waiting for a lock that the caller holds. So its call gets one, even past the limit.
bool ExtraMachines::has_urgent_call() noexcept {
  return !queue_.empty() && queue_.front()->is_urgent;
}

/// Finds a thread for the queue, and unlocks. Each new thread starts the next, so a burst of calls costs its P only
/// one.
void ExtraMachines::summon(Lock& lock) noexcept {
  if (!queue_.empty() && idlers_.empty() && !one_is_starting_ && (threads() < most_threads_ || has_urgent_call())) {
    one_is_starting_ = true;
    bump(threads_);
    lock.unlock();
    const int error = start_thread();
    if (error == 0) return;
    if (static LogLimit limit; limit.allow())
      log_from_runtime("cannot start a thread for blocking calls: {}", system_error(error));
    lock.lock();
    one_is_starting_ = false;
    threads_.fetch_sub(1, std::memory_order_relaxed);
    if (threads() == 0) return refuse_all(lock);  // otherwise one will come to the queue in the end
  }
  Idler* idler = queue_.empty() ? nullptr : idlers_.pop_front();
  lock.unlock();
  if (idler != nullptr) idler->wakeup.set();
}

void ExtraMachines::refuse_all(Lock& lock) noexcept {
  ReadyList woken;
  while (BlockingCall* call = queue_.pop_front()) {
    call->stage = Stage::refused;
    woken.claim(call->waiter);
  }
  lock.unlock();
  ready(RuntimeCall(), woken);
}

/// Returns an errno, or zero.
int ExtraMachines::start_thread() noexcept {
  using Share = std::shared_ptr<ExtraMachines>;
  const auto thread_main = [](void* argument) -> void* {
    const std::unique_ptr<Share> self(static_cast<Share*>(argument));
    (*self)->work();
    return nullptr;
  };
  auto* const share = new (std::nothrow) Share(shared_from_this());
  if (share == nullptr) return ENOMEM;
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, thread_main, share);
  if (error != 0) delete share;
  return error;
}

void ExtraMachines::work() noexcept {
  pthread_setname_np(pthread_self(), "dunlin-blocking");
  on_extra_machine.value = true;
  ask_for_long_slices();
  Lock lock(lock_);
  one_is_starting_ = false;
  while (wait_for_work(lock)) {
    BlockingCall& call = *queue_.pop_front();
    call.stage = Stage::running;
    ++busy_;
    ++in_calls_;
    bump(calls_);
    summon(lock);
    run(call);
    lock.lock();
    --busy_;
  }
  retire(lock);
}

void ExtraMachines::retire(Lock& lock) noexcept {
  threads_.fetch_sub(1, std::memory_order_relaxed);
  const bool will_be_joined = !stopped_;
  const std::optional<pthread_t> previous = will_be_joined ? std::exchange(unjoined_, pthread_self()) : std::nullopt;
  lock.unlock();
  if (previous) pthread_join(*previous, nullptr);
  if (!will_be_joined) pthread_detach(pthread_self());
}

void ExtraMachines::run(BlockingCall& call) noexcept {
  call.run();
  destroy_locals();
  ReadyList woken;
  Lock lock(lock_);
  call.stage = Stage::finished;
  if (call.waiter != nullptr) {
    woken.claim(call.waiter);
  } else {
    lock.unlock();
    call.discard();
    lock.lock();
  }
  --in_calls_;
  lock.unlock();
  ready(RuntimeCall(), woken);
}

/// Returns false if the thread should end.
bool ExtraMachines::wait_for_work(Lock& lock) noexcept {
  if (threads() > most_threads_) return has_urgent_call();
  while (queue_.empty()) {
    if (stopping_) return false;
    Idler idler;
    idlers_.push_front(idler);
    lock.unlock();
    const bool woken = idler.wakeup.wait(real_now() + idle_lifetime);
    lock.lock();
    if (idler.linked()) {
      idlers_.remove(idler);
      return !queue_.empty();
    }
    if (woken) continue;
    lock.unlock();
    idler.wakeup.wait();  // whoever took it off the list is about to set this
    lock.lock();
  }
  return true;
}

Stage ExtraMachines::abandon(BlockingCall& call) noexcept {
  const std::scoped_lock lock(lock_);
  queue_.remove(call);
  call.waiter = nullptr;
  return call.stage;
}

Stage ExtraMachines::withdraw(BlockingCall& call) noexcept {
  const std::scoped_lock lock(lock_);
  queue_.remove(call);
  return call.stage;
}

bool ExtraMachines::are_idle() noexcept {
  const std::scoped_lock lock(lock_);
  return busy_ == 0 && queue_.empty();
}

void ExtraMachines::stop() noexcept {
  std::optional<pthread_t> last;
  spin_until([&] {
    const std::scoped_lock lock(lock_);
    stopping_ = true;
    while (Idler* idler = idlers_.pop_front()) idler->wakeup.set();
    stopped_ = threads() == in_calls_;
    if (stopped_) last = unjoined_;
    return stopped_;
  });
  if (last) pthread_join(*last, nullptr);
}

}  // namespace dunlin::detail
