#include <dunlin/core/defer.hpp>
#include <dunlin/core/local.hpp>
#include <dunlin/detail/blocking_call.hpp>

#include "sched/scheduler.hpp"
#include "sync/wait.hpp"

namespace dunlin::detail {
namespace {

using Stage = BlockingCall::Stage;

/// Null if the caller is to make its call itself.
std::shared_ptr<ExtraMachines> callers_extra_machines() {
  std::shared_ptr<ExtraMachines> machines;
  // An extra M that waited for another could be waiting for itself.
  if (!ExtraMachines::is_this_thread() && !is_simulated()) {
    Scheduler::with_the_callers([&](const Scheduler& scheduler) { machines = scheduler.extra_machines(); });
  }
  return machines;
}

void run_on_this_thread(BlockingCall& call) noexcept {
  const Defer afterwards(offer_simulated_switch);
  offer_simulated_switch();
  const FreshLocals locals;
  call.run();
}

Result<> outcome_of(Stage stage, const Context& ctx) {
  if (stage == Stage::refused) return fail(std::errc::resource_unavailable_try_again, "cannot start a thread");
  return stage == Stage::finished ? Result<>() : ctx.check();
}

}  // namespace

void BlockingCall::discard() noexcept {
  std::ignore = recover([this] { rethrow(); }, [] { return "a blocking call that was abandoned"; });
  delete this;
}

void run_blocking(BlockingCall& call) {
  if (is_simulated()) return run_on_this_thread(call);
  if (const RuntimeCall runtime_call(RuntimeCall::may_park); runtime_call.goroutine() != nullptr) {
    runtime_call.goroutine()->scheduler.extra_machines()->submit(call, arm(runtime_call, Activity::blocking));
    park(runtime_call);
  }
  if (call.stage != Stage::finished) run_on_this_thread(call);
}

Result<> run_blocking(const Context& ctx, std::unique_ptr<BlockingCall>& call) {
  DUNLIN_TRY(ctx.check());
  const std::shared_ptr<ExtraMachines> machines = callers_extra_machines();
  if (!machines) {
    run_on_this_thread(*call);
    return {};
  }
  const RuntimeCall runtime_call(RuntimeCall::may_park);
  Parker& parker = arm(runtime_call, Activity::blocking, ctx);
  machines->submit(*call, parker);
  const Stage stage = park(runtime_call, parker, ctx) == Wake::ready ? call->stage : machines->abandon(*call);
  if (stage == Stage::running) std::ignore = call.release();
  return outcome_of(stage, ctx);
}

Result<> run_blocking_whole(const Context& ctx, BlockingCall& call) {
  DUNLIN_TRY(ctx.check());
  const std::shared_ptr<ExtraMachines> machines = callers_extra_machines();
  if (!machines) {
    run_on_this_thread(call);
    return {};
  }
  const RuntimeCall runtime_call(RuntimeCall::may_park);
  Parker& parker = arm(runtime_call, Activity::blocking, ctx);
  machines->submit(call, parker);
  if (park(runtime_call, parker, ctx) != Wake::ready) {
    // This arms the same Parker again before it looks, so a call that finishes in between is not missed.
    arm(runtime_call, Activity::blocking);
    if (machines->withdraw(call) == Stage::running || !disarm(runtime_call, parker, Wake::canceled)) park(runtime_call);
  }
  return outcome_of(call.stage, ctx);
}

std::shared_ptr<Semaphore> lookup_share() {
  const std::shared_ptr<ExtraMachines> machines = callers_extra_machines();
  return machines ? std::shared_ptr<Semaphore>(machines, &machines->lookup_share()) : nullptr;
}

}  // namespace dunlin::detail
