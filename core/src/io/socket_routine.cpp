#include "core/internal/socket_routine.hpp"

#include "core/internal/patience.hpp"
#include "poll/descriptor.hpp"
#include "sched/park.hpp"
#include "sync/admission.hpp"

namespace dunlin::detail {
namespace {

/// Long enough for the netpoller to catch up, and for a client to follow a response that has only just left.
constexpr Duration reprieve = 100ms;
/// So that a peer cannot stay for ever by sending bytes that amount to nothing.
constexpr std::uint8_t most_reprieves = 3;

bool has_news(const Descriptor& descriptor) noexcept {
  return descriptor.closed || !descriptor.inbox.empty() || descriptor.in.error != 0 || descriptor.in.ready;
}

bool is_stalled(const Descriptor& descriptor) noexcept {
  return !descriptor.is_sending && !descriptor.outbox.empty() && descriptor.on_stall == nullptr && !descriptor.closed;
}

}  // namespace

bool SocketRoutine::step() {
  if (event_ != Event::start) {
    const RuntimeCall call(RuntimeCall::may_park);
    leave_idle_queue();
    if (std::exchange(hibernated_, false) && call.goroutine()->wake() == Wake::timeout) {
      event_ = Event::timeout;
      Descriptor& descriptor = *socket().descriptor_;
      const std::scoped_lock lock(descriptor.lock);
      descriptor.in.waiter = nullptr;
    }
  }
  if (event_ == Event::timeout && !confirm_timeout()) [[unlikely]]
    return true;
  if (!is_library_code()) admit_hibernator();
  return resume(event_);
}

/// A timer can fire before the netpoller reports a request that beat it, above all when the process has been paused.
/// Returns false if the routine is to hibernate once more instead.
bool SocketRoutine::confirm_timeout() {
  if (reprieves_ == most_reprieves || !(has_waiting_input() || overslept(deadline_))) return true;
  ++reprieves_;
  deadline_ = after(reprieve);
  return false;
}

bool SocketRoutine::has_waiting_input() {
  if (!socket().has_input()) return false;
  const RuntimeCall call;
  Descriptor& descriptor = *socket().descriptor_;
  const std::scoped_lock lock(descriptor.lock);
  descriptor.in.ready = true;
  return true;
}

bool SocketRoutine::hibernate(RuntimeCall& call) {
  const bool joined = join_idle_queue(call);
  Descriptor& descriptor = *socket().descriptor_;
  const std::scoped_lock lock(descriptor.lock);
  if (std::exchange(interrupted_, false) || !joined) {
    event_ = Event::interrupt;
    return false;
  }
  if (std::exchange(nudged_, false)) {
    event_ = Event::nudge;
    return false;
  }
  if (is_stalled(descriptor)) {
    event_ = Event::stalled;
    return false;
  }
  event_ = Event::input;
  if (has_news(descriptor)) return false;
  if (const Result<> watched = call.processor().poller().receive(descriptor); !watched) {
    descriptor.in.fail(watched.error().code().value());
    return false;
  }
  descriptor.in.waiter =
      &arm(call, Activity::hibernating, deadline_, descriptor.was_accepted ? Urgency::can_wait : Urgency::prompt);
  hibernated_ = true;
  return true;
}

/// Returns false, once, if the queue has been closed.
bool SocketRoutine::join_idle_queue(const RuntimeCall& call) noexcept {
  IdleQueue* queue = idle_queue();
  if (queue == nullptr) return true;
  shard_ = static_cast<std::uint16_t>(call.processor().index());
  IdleQueue::Shard& shard = queue->shards_[shard_];
  const std::scoped_lock lock(shard.lock);
  if (knows_of_closing_) return true;
  knows_of_closing_ = shard.closed;
  if (!shard.closed) shard.routines.push_back(*this);
  return !shard.closed;
}

void SocketRoutine::leave_idle_queue() noexcept {
  IdleQueue* queue = idle_queue();
  if (queue == nullptr) return;
  IdleQueue::Shard& shard = queue->shards_[shard_];
  const std::scoped_lock lock(shard.lock);
  shard.routines.remove(*this);
}

void SocketRoutine::nudge() noexcept {
  const RuntimeCall call;
  ReadyList woken;
  Descriptor& descriptor = *socket().descriptor_;
  Locked locked(descriptor.lock);
  nudged_ = true;
  descriptor.in.wake(woken);
  locked.unlock();
  ready(call, woken);
}

void SocketRoutine::interrupt(ReadyList& woken) noexcept {
  Descriptor& descriptor = *socket().descriptor_;
  const std::scoped_lock lock(descriptor.lock);
  interrupted_ = true;
  descriptor.in.wake(woken);
}

}  // namespace dunlin::detail
