#include "core/internal/gate.hpp"

#include "core/internal/request_scope.hpp"
#include "sync/wait.hpp"

namespace dunlin::detail {

bool Gate::try_enter() noexcept {
  const RuntimeCall call;
  const std::scoped_lock lock(lock_);
  if (free_ == 0) return false;
  --free_;
  return true;
}

Result<> Gate::enter(const Context& ctx) {
  DUNLIN_TRY(ctx.check());
  Triage::Member member;
  member.since = now();
  member.may_be_refused = is_for_a_client(ctx) && !is_in_critical_route();

  const RuntimeCall call(RuntimeCall::may_park);
  std::unique_lock lock(lock_);
  if (free_ != 0) {
    --free_;
    return {};
  }
  member.parker = &arm(call, Activity::semaphore, ctx);
  waiters_.add(member);
  lock.unlock();
  if (park(call, *member.parker, ctx) == Wake::ready) {
    return member.is_refused ? fail(Errc::full, "the pool has more callers than it can serve") : Result<>();
  }
  lock.lock();
  waiters_.remove(member);
  lock.unlock();
  return ctx.check();
}

void Gate::leave() noexcept {
  const TimePoint moment = now();
  const RuntimeCall call;
  ReadyList woken;
  List<Triage::Member> refused;
  std::unique_lock lock(lock_);
  waiters_.review(moment, refused);
  while (const Triage::Member* member = refused.pop_front()) woken.claim(member->parker);
  const Triage::Member* chosen = waiters_.next(moment);
  while (chosen != nullptr && !woken.claim(chosen->parker)) chosen = waiters_.next(moment);
  if (chosen == nullptr) ++free_;
  lock.unlock();
  ready(call, woken);
}

}  // namespace dunlin::detail
