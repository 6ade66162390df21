#include <dunlin/detail/socket_routine.hpp>

#include "poll/descriptor.hpp"
#include "sched/park.hpp"

namespace dunlin::detail {
namespace {

bool has_news(const Descriptor& descriptor) noexcept {
  return descriptor.closed || !descriptor.inbox.empty() || descriptor.in.error != 0 ||
         (descriptor.in.ready && !descriptor.in.in_ring);
}

bool is_stalled(const Descriptor& descriptor) noexcept {
  return !descriptor.out.in_ring && !descriptor.outbox.empty();
}

}  // namespace

bool SocketRoutine::step() {
  if (std::exchange(hibernated_, false)) {
    Goroutine& self = *Machine::current()->goroutine();
    event_ = self.wake() == Wake::timeout ? Event::timeout : Event::input;
    if (event_ == Event::timeout) {
      const RuntimeCall call(RuntimeCall::may_park);
      Descriptor& descriptor = *socket().descriptor_;
      const std::scoped_lock lock(descriptor.lock);
      descriptor.in.waiter = nullptr;
    }
  }
  const std::optional<TimePoint> deadline = resume(event_);
  deadline_ = deadline.value_or(never);
  return deadline.has_value();
}

bool SocketRoutine::hibernate(RuntimeCall& call) {
  Descriptor& descriptor = *socket().descriptor_;
  const std::scoped_lock lock(descriptor.lock);
  if (std::exchange(interrupted_, false)) {
    event_ = Event::interrupt;
    return false;
  }
  if (is_stalled(descriptor)) {
    event_ = Event::stalled;
    return false;
  }
  event_ = Event::input;
  if (has_news(descriptor)) return false;
  if (!descriptor.in.in_ring) {
    if (const Result<> armed = call.processor().poller().receive(descriptor); !armed) {
      descriptor.in.error = static_cast<std::int16_t>(armed.error().code().value());
      return false;
    }
  }
  descriptor.in.waiter = &arm(call, Activity::hibernating, deadline_);
  hibernated_ = true;
  return true;
}

void SocketRoutine::interrupt() noexcept {
  const RuntimeCall call;
  Descriptor& descriptor = *socket().descriptor_;
  ReadyList woken;
  {
    const std::scoped_lock lock(descriptor.lock);
    interrupted_ = true;
    descriptor.in.wake(woken);
  }
  ready(call, woken);
}

}  // namespace dunlin::detail
