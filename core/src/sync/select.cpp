// Select, in Go's three passes: look for a case that is ready; queue on every channel and park; leave the other queues.
//
// The first two happen with every channel locked, in the order of their addresses. But most selects find something
// ready, so there is a quicker look before that, with one lock at a time.

#include <dunlin/detail/select_case.hpp>

#include <algorithm>

#include "base/clock.hpp"
#include "sync/channel.hpp"
#include "sync/wait.hpp"

namespace dunlin::detail {
namespace {

using Choices = std::span<Choice*>;

DUNLIN_THREAD_LOCAL(shuffle_state, std::uint64_t);

/// splitmix64, since the standard engines divide.
DUNLIN_PER_THREAD void shuffle(Choices choices) noexcept {
  std::uint64_t& state = shuffle_state.value;
  if (state == 0) [[unlikely]]
    state = static_cast<std::uint64_t>(real_now().time_since_epoch().count());
  for (std::size_t count = choices.size(); count > 1; --count) {
    std::uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    std::swap(choices[count - 1], choices[(bits >> 32) * count >> 32]);
  }
}

WaitQueue& queue_of(const Choice& choice) noexcept {
  return choice.kind == Choice::send ? choice.channel->senders : choice.channel->receivers;
}

TimePoint deadline_of(const Choice& choice) noexcept {
  return choice.kind == Choice::done ? ContextAccess::deadline(*choice.ctx) : choice.deadline;
}

CancelNode* scope_of(const Choice& choice) noexcept {
  return choice.kind == Choice::done ? ContextAccess::scope(*choice.ctx) : nullptr;
}

/// Performs the choice if it is ready. Its channel must be locked.
bool try_choice(Choice& choice, Parker*& woken) noexcept {
  ChannelWaiter& waiter = choice.waiter;
  switch (choice.kind) {
    case Choice::send: waiter.transfer = choice.channel->offer(waiter.value, woken); break;
    case Choice::receive: waiter.transfer = choice.channel->take(waiter.value, woken); break;
    case Choice::timeout: return now() >= choice.deadline;
    case Choice::done: return choice.ctx->done();
    case Choice::off:
    case Choice::otherwise: break;
  }
  return waiter.transfer != Transfer::none;
}

Choice* try_each_alone(Choices choices, Parker*& woken) noexcept {
  for (Choice* choice : choices) {
    std::unique_lock<SpinLock> lock;
    if (choice->channel != nullptr) lock = std::unique_lock(choice->channel->lock);
    if (try_choice(*choice, woken)) return choice;
  }
  return nullptr;
}

std::span<Channel*> lock_all(Choices choices, std::span<Channel*> scratch) noexcept {
  auto end = scratch.begin();
  for (const Choice* choice : choices) {
    if (choice->channel != nullptr) *end++ = choice->channel;
  }
  std::sort(scratch.begin(), end, std::less());
  const std::span<Channel*> channels(scratch.begin(), std::unique(scratch.begin(), end));
  for (Channel* channel : channels) channel->lock.lock();
  return channels;
}

void unlock_all(std::span<Channel*> channels) noexcept {
  for (Channel* channel : channels) channel->lock.unlock();
}

/// A send and a receive of one select cannot meet, because neither is queued until both have been tried.
Choice* try_all_together(Choices choices, Parker*& woken) noexcept {
  Choice* otherwise = nullptr;
  for (Choice* choice : choices) {
    if (try_choice(*choice, woken)) return choice;
    if (choice->kind == Choice::otherwise) otherwise = choice;
  }
  return otherwise;
}

/// Returns false if a context has been cancelled already.
bool listen_to_contexts(Choices choices, Parker& parker) noexcept {
  return std::ranges::all_of(choices, [&](const Choice* choice) {
    CancelNode* scope = scope_of(*choice);
    if (scope == nullptr) return true;
    choice->waker->parker = &parker;
    return scope->add(*choice->waker);
  });
}

Choice* wait_for_any(const RuntimeCall& call, Choices choices, std::span<Channel*> locked) noexcept {
  const auto soonest = std::ranges::min_element(choices, {}, [](const Choice* choice) { return deadline_of(*choice); });
  Parker& parker = arm(call, Activity::select, choices.empty() ? never : deadline_of(**soonest));
  for (Choice* choice : choices) {
    choice->waiter.parker = &parker;
    if (choice->channel == nullptr) continue;
    choice->handle->keep();  // whoever completes the select may then drop the caller's handles
    queue_of(*choice).push_back(choice->waiter);
  }
  unlock_all(locked);

  const bool canceled = !listen_to_contexts(choices, parker) && disarm(call, parker, Wake::canceled);
  const Wake wake = canceled ? Wake::canceled : park(call);

  Choice* chosen = wake == Wake::timeout ? *soonest : nullptr;
  for (Choice* choice : choices) {
    if (choice->waiter.transfer != Transfer::none) {
      chosen = choice;
    } else if (choice->channel != nullptr) {
      const std::scoped_lock lock(choice->channel->lock);
      queue_of(*choice).remove(choice->waiter);
    } else if (CancelNode* scope = scope_of(*choice)) {
      scope->remove(*choice->waker);
      if (wake == Wake::canceled && scope->canceled()) chosen = choice;
    }
  }
  return chosen;
}

}  // namespace

std::size_t choose(Choices choices, std::span<Channel*> scratch) {
  const RuntimeCall call(RuntimeCall::may_park);
  shuffle(choices);
  Parker* woken = nullptr;
  Choice* chosen = try_each_alone(choices, woken);
  if (chosen == nullptr) {
    const std::span<Channel*> locked = lock_all(choices, scratch);
    chosen = try_all_together(choices, woken);
    if (chosen == nullptr) return wait_for_any(call, choices, locked)->index;
    unlock_all(locked);
  }
  if (woken != nullptr) ready(call, *woken);
  return chosen->index;
}

}  // namespace dunlin::detail
