#include <dunlin/detail/blocking_call.hpp>

#include "sched/scheduler.hpp"
#include "sync/wait.hpp"

namespace dunlin::detail {

void BlockingCall::discard() noexcept {
  std::ignore = recover([this] { rethrow(); }, [] { return "a blocking call that was abandoned"; });
  delete this;
}

void run_blocking(BlockingCall& call) {
  if (const RuntimeCall runtime_call(RuntimeCall::may_park); runtime_call.goroutine() != nullptr) {
    runtime_call.goroutine()->scheduler.extra_machines()->submit(call, arm(runtime_call, Activity::blocking));
    park(runtime_call);
  }
  if (call.stage != BlockingCall::Stage::finished) call.run();
}

Result<> run_blocking(const Context& ctx, std::unique_ptr<BlockingCall>& call) {
  DUNLIN_TRY(ctx.check());
  std::shared_ptr<ExtraMachines> machines;
  // An extra M that waited for another could be waiting for itself.
  if (!ExtraMachines::is_this_thread()) {
    Scheduler::with_the_callers([&](const Scheduler& scheduler) { machines = scheduler.extra_machines(); });
  }
  if (!machines) {
    call->run();
    return {};
  }

  const RuntimeCall runtime_call(RuntimeCall::may_park);
  Parker& parker = arm(runtime_call, Activity::blocking, ctx);
  machines->submit(*call, parker);
  const BlockingCall::Stage stage =
      park(runtime_call, parker, ctx) == Wake::ready ? call->stage : machines->abandon(*call);
  if (stage == BlockingCall::Stage::refused)
    return fail(std::errc::resource_unavailable_try_again, "cannot start a thread");
  if (stage == BlockingCall::Stage::finished) return {};
  if (stage == BlockingCall::Stage::running) std::ignore = call.release();
  return ctx.check();
}

}  // namespace dunlin::detail
