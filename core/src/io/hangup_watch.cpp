// The epoll set reports the hang-up, under either poller: a receive would see it only behind the bytes that are unread.
#include "core/internal/hangup_watch.hpp"

#include "poll/descriptor.hpp"
#include "sched/park.hpp"
#include "sched/spawn.hpp"
#include "sync/cancel_node.hpp"

namespace dunlin::detail {

const Context& HangupWatch::context() {
  if (made()) return *ctx_;
  CancelContext candidate = parent_.with_cancel();
  const RuntimeCall call;
  ReadyList woken;
  if (const std::scoped_lock lock(descriptor_.lock); !made()) {
    ctx_ = std::move(candidate);
    made_.store(true, std::memory_order_release);
    if (scheduler_ != nullptr) subscribe(call, woken);
  }
  ready(call, woken);
  return *ctx_;
}

void HangupWatch::start() noexcept {
  const RuntimeCall call;
  ReadyList woken;
  if (const std::scoped_lock lock(descriptor_.lock); scheduler_ == nullptr) {
    scheduler_ = &call.goroutine()->scheduler;
    if (made()) subscribe(call, woken);
  }
  ready(call, woken);
}

void HangupWatch::subscribe(const RuntimeCall& call, ReadyList& woken) noexcept {
  descriptor_.on_hangup = this;
  // Inside `blocking` the caller has no P, and any P's set will do.
  Processor& processor = call.is_in(*scheduler_) ? call.processor() : scheduler_->processor(0);
  // If the kernel has no memory for this, the work goes on to its deadline.
  if (!descriptor_.closed) std::ignore = processor.poller().watch_hangup(descriptor_);
  notify(woken);
}

void HangupWatch::stop() noexcept {
  const RuntimeCall call;
  const std::scoped_lock lock(descriptor_.lock);
  if (descriptor_.on_hangup == this) descriptor_.on_hangup = nullptr;
}

// A cancellation may destroy a user's values, so it cannot run in the netpoller. It gets a goroutine.
void HangupWatch::notify(ReadyList& woken) noexcept {
  if (descriptor_.hangup < least_) return;
  descriptor_.on_hangup = nullptr;
  request_spawn(
      [ctx = *ctx_] { ctx.cancel(hang_up_error()); }, std::source_location::current(), 0,
      [&](const SpawnRequest& request) { woken.push(prepare_library_code(scheduler_->new_goroutine(), request)); });
}

Hangup HangupWatch::reported() const noexcept {
  const RuntimeCall call;
  const std::scoped_lock lock(descriptor_.lock);
  return descriptor_.hangup < least_ ? Hangup::none : descriptor_.hangup;
}

bool HangupWatch::ended_by_hangup(const Context& ctx) noexcept {
  const CancelNode* scope = ContextAccess::scope(ctx);
  return scope != nullptr && scope->canceled() && scope->cause() == cause;
}

Context HangupWatch::ignoring_hangup(const Context& ctx) const noexcept {
  const bool is_watched = made() && ContextAccess::scope(ctx) == ContextAccess::scope(*ctx_);
  return is_watched || (fired() && ended_by_hangup(ctx)) ? parent_.with_deadline(ContextAccess::deadline(ctx)) : ctx;
}

}  // namespace dunlin::detail
