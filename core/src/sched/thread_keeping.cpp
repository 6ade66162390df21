// Which goroutines keep their thread while they are parked, so that code written for a thread of its own stays right.
//
// One that holds a standard lock does. So does one that may rely on a thread-local, which takes more to find out: a
// write shows only if it changes the bytes, and `buffer.assign(n, c)` on a buffer that has been used before changes
// none. So user code runs on a *clean* thread, whose thread-locals are as in a new one, and wakes on a clean one. Until
// it changes a byte, or holds an address, it cannot tell one clean thread from another, and is free to move.
//
// Work from an origin that has changed one goes to a dirty thread, and keeps it. Work from an origin that has never
// parked runs on whichever thread is at hand; if it does park on a dirty one, there is no telling, and it keeps that.

#include "base/clock.hpp"
#include "base/director.hpp"
#include "base/late_thread_locals.hpp"
#include "base/runtime_log.hpp"
#include "sched/scheduler.hpp"

namespace dunlin::detail {
namespace {

void report_once(const Goroutine& goroutine) noexcept {
  Origin& origin = goroutine.origin();
  const TlsVariable* variable = origin.thread_local_used;
  if (variable == nullptr || origin.was_reported || origin.was_reported.exchange(true)) return;
  log_from_runtime(
      "{} uses {:.100}, so each such goroutine now keeps a thread while it waits, and only about {} (max_threads) can "
      "wait at once. If goroutines may share the variable (a cache, a random generator), make it a dunlin::PerThread, "
      "or set Options::thread_locals_are_harmless",
      goroutine.culprit(), variable->name, goroutine.scheduler.config().options.max_threads);
}

/// Without a write, in the usual case, since all Ps read the line.
void set_flag(std::atomic<bool>& flag) noexcept {
  if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
}

}  // namespace

void Machine::begin_user_code() noexcept {
  Goroutine& self = *goroutine_;
  const Origin& origin = self.origin();
  const bool is_clean = thread_locals_.changed() == nullptr;
  self.reliance = Reliance::none;
  if (origin.thread_local_used != nullptr) {
    if (is_clean) move_to(Hygiene::dirty);  // or this one would have to be replaced
    self.reliance = Reliance::relies;
  } else if (is_clean) {
    self.reliance = Reliance::clean;
  } else if ((origin.has_ended && !origin.has_parked) || !move_to_clean_thread()) {
    self.reliance = Reliance::unproven;
  }
}

bool Machine::move_to_clean_thread() noexcept {
  Goroutine& self = *goroutine_;
  if (!move_to(Hygiene::clean)) return false;
  self.reliance = Reliance::clean;
  self.machine->note_change();  // an allocator that is linked in, and unknown by name, leaves no thread clean
  return true;
}

/// Takes the P along. If it succeeds, it returns on another M.
bool Machine::move_to(Hygiene hygiene) noexcept {
  if (goroutine_->pins != 0 || holds_locks() || !scheduler_.machines().pass_on(*processor_, *goroutine_, hygiene)) {
    return false;
  }
  processor_ = nullptr;
  go_home();
  return true;
}

/// For a goroutine that found this thread clean.
bool Machine::note_change() noexcept {
  const TlsVariable* variable = thread_locals_.changed();
  if (variable == nullptr) return false;
  goroutine_->origin().thread_local_used = variable;
  goroutine_->reliance = Reliance::relies;
  return true;
}

bool Machine::relies_on_thread_locals() noexcept {
  Goroutine& self = *goroutine_;
  if (self.reliance == Reliance::none) return false;
  set_flag(self.origin().has_parked);
  // An address may be a stale one, and so proves nothing about the origin or the next park.
  return self.reliance != Reliance::clean || note_change() || !self.fiber->holds(__builtin_frame_address(0)) ||
         thread_locals_.is_pointed_to(self.fiber);
}

void Machine::learn_from_user_code() noexcept {
  *held_locks_ = 0;  // a lock that was never released is no reason to pin the next goroutine
  if (goroutine_->reliance == Reliance::none) return;
  if (goroutine_->reliance == Reliance::clean) note_change();
  set_flag(goroutine_->origin().has_ended);
  goroutine_->reliance = Reliance::none;
}

void Machine::suspend_with_care() noexcept {
  Goroutine& self = *goroutine_;
  if (Director* simulation = director) {
    if (holds_locks())
      simulation->refuse(
          "a goroutine waits while it holds a standard lock, which needs a second thread; use dunlin::Mutex");
    // There is only the one thread, so it is kept anyway.
    const auto kept = std::pair(std::exchange(self.pins, 0), std::exchange(*held_locks_, 0));
    go_home();
    std::tie(self.pins, *held_locks_) = kept;
    return;
  }
  const bool is_pinned_already = self.pins != 0;
  if (self.reliance == Reliance::none && !holds_locks()) return is_pinned_already ? go_home() : switch_away();
  if (const TlsVariable* variable = late_thread_local_in(*held_locks_)) {
    self.origin().thread_local_used = variable;
    self.reliance = Reliance::relies;
  }
  if (relies_on_thread_locals() || holds_locks() || is_pinned_already) {
    if (self.reliance == Reliance::relies && !is_pinned_already) report_once(self);
    self.origin().note_hogging(real_now());
    ++self.pins;
    go_home();
    --self.pins;
    return;
  }
  switch_away();

  // It may have stored what a clean thread holds already. So it cannot go on in a dirty one, however long it must wait.
  while (self.machine->thread_locals_.changed() != nullptr && !self.scheduler.stopping()) {
    if (self.machine->move_to_clean_thread()) return;
    if (static LogLimit limit; limit.allow()) {
      log_from_runtime("{} must wait: it needs a thread with unused thread-locals, and no new thread can be started",
                       self.culprit());
    }
    self.machine->postpone(self);
    self.machine->go_home();
  }
}

}  // namespace dunlin::detail
