// Select, in Go's three passes: look for a case that is ready; queue on every channel and park; leave the other queues.
//
// The first two happen with every channel locked, in the order of their addresses. But most selects find something
// ready, so there is a quicker look before that, with one lock at a time; or with none, where base/bias.hpp allows.

#include <dunlin/detail/select_case.hpp>

#include <algorithm>

#include "base/clock.hpp"
#include "core/internal/random.hpp"
#include "sync/channel.hpp"
#include "sync/wait.hpp"

namespace dunlin::detail {
namespace {

using Choices = std::span<Choice*>;

/// The standard distributions divide.
std::uint64_t random_below(std::size_t count) noexcept {
  return (quick_random() >> 32) * count >> 32;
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

/// One step of a shuffle, which is thus whole if no choice is ready.
Choice& draw_first(Choices choices) noexcept {
  if (choices.size() == 1) return *choices.front();
  Choice* drawn = std::exchange(choices[random_below(choices.size())], choices.front());
  choices.front() = drawn;
  return *drawn;
}

[[gnu::always_inline]] inline Channel::Quick try_quickly(const Choice& choice) noexcept {
  if (choice.kind == Choice::receive) return choice.channel->take_quickly(choice.waiter.value);
  if (choice.kind == Choice::send) return choice.channel->put_quickly(choice.waiter.value);
  const bool may_be_ready = choice.kind == Choice::timeout || (choice.kind == Choice::done && choice.ctx->done());
  return may_be_ready ? Channel::Quick::in_doubt : Channel::Quick::not_ready;
}

/// The first has been drawn already.
Choice* try_each_alone(Choices choices, Parker*& woken) noexcept {
  while (!choices.empty()) {
    Choice& choice = *choices.front();
    const auto lock = choice.channel != nullptr ? choice.channel->acquire() : std::unique_lock<SpinLock>();
    if (try_choice(choice, woken)) return &choice;
    choices = choices.subspan(1);
    if (!choices.empty()) draw_first(choices);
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
  for (Channel* channel : channels) channel->acquire().release();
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
    choice->channel->expect_waiter();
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

/// `untried` is the end of `choices`.
[[gnu::noinline]] std::size_t choose_with_locks(Choices choices, Choices untried,
                                                std::span<Channel*> scratch) noexcept {
  const RuntimeCall call(RuntimeCall::may_park);
  Parker* woken = nullptr;
  Choice* chosen = try_each_alone(untried, woken);
  if (chosen == nullptr) {
    const std::span<Channel*> locked = lock_all(choices, scratch);
    chosen = try_all_together(choices, woken);
    if (chosen == nullptr) return wait_for_any(call, choices, locked)->index;
    unlock_all(locked);
  }
  if (woken != nullptr) ready(call, *woken);
  return chosen->index;
}

}  // namespace

std::size_t choose(Choices choices, std::span<Channel*> scratch) {
  Choices untried = choices;
  for (; !untried.empty(); untried = untried.subspan(1)) {
    Choice& choice = draw_first(untried);
    const Channel::Quick quick = try_quickly(choice);
    if (quick == Channel::Quick::in_doubt) break;
    if (quick == Channel::Quick::not_ready) continue;
    choice.waiter.transfer = Transfer::done;
    return choice.index;
  }
  return choose_with_locks(choices, untried, scratch);
}

}  // namespace dunlin::detail
