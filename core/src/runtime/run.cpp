// `run`: a runtime that is a whole program, in one process or in several.
#include <dunlin/core/run.hpp>

#include <csignal>
#include <cstdlib>

#include "core/internal/log.hpp"
#include "diag/dump.hpp"
#include "poll/choose_pollers.hpp"
#include "process/inheritance.hpp"
#include "process/restart_watch.hpp"
#include "process/service.hpp"
#include "process/worker.hpp"
#include "process/worker_line.hpp"
#include "runtime/start.hpp"
#include "task/signal_watch.hpp"

namespace dunlin::detail {
namespace {

[[noreturn]] void run_as_worker(WorkerRole role, const Options& options, Main main, std::source_location site) {
  if (role.index != 0) keep_fallback_quiet();
  forget_announcements();
  Inheritance::get().forget_predecessor();
  const std::size_t workers = role.workers;
  UniqueFd line = std::move(role.line);
  WorkerProcess& worker = WorkerProcess::become(std::move(role));
  open_worker_line(std::move(line), workers);
  const auto main_and_report = [&](const Context& ctx) {
    const int status = main(ctx);
    worker.report_metrics();
    return status;
  };
  bool signalled = false;
  const int status = run_here(options, main_and_report, site, signalled);
  if (!signalled) worker.tell(LinkMessage::Kind::returned);
  close_worker_line();
  worker.hang_up();
  std::exit(status);  // NOLINT(concurrency-mt-unsafe): the runtime has ended
}

}  // namespace

int exit_status(const Result<>& result) {
  if (result) return 0;
  if (WorkerProcess* worker = WorkerProcess::current(); worker != nullptr && worker->is_linked()) {
    worker->tell(LinkMessage::Kind::error, result.error().message());
  } else {
    log_line(result.error().message(), LogLevel::error);
  }
  return 1;
}

int run_here(const Options& options, Main main, std::source_location site, bool& signalled) {
  Inheritance::get().narrow_to(process_index());
  auto scheduler = start_scheduler(options);
  if (!scheduler) return exit_status(fail(scheduler.error()));
  Runtime runtime(*std::move(scheduler));

  const SignalWatch quit({SIGQUIT},
                         [&runtime](int /*signal*/) { log_line(dump(*runtime.scheduler_), LogLevel::error); });
  const SignalWatch watch({SIGINT, SIGTERM}, [&](int signal) {
    // A terminal or systemd signals a worker as well as its parent, which passes it on. Only the parent counts them.
    if (std::exchange(signalled, true) && !is_worker_process()) die_of(signal);
    announce_stop();
    runtime.context_.cancel({Errc::canceled, signal == SIGINT ? "received SIGINT" : "received SIGTERM"});
  });
  const RestartWatch restarts([&] { runtime.context_.cancel(handover().check().error()); });
  int status = 1;  // if `main` panics, and Options::on_panic lets the process live
  runtime.join([&] { status = main(runtime.context_); }, site);
  // The second of those two may come after the watch has gone, which puts back what it found.
  if (is_worker_process()) watch.ignore_afterwards();
  return status;
}

int run(const Options& options, Main main, std::source_location site) {
  forget_announcements();
  bool signalled = false;
  if (options.processes == 1) return run_here(options, main, site, signalled);

  Result<Options> resolved = resolve_options(options);
  if (!resolved) return exit_status(fail(resolved.error()));
  if (Scheduler::any_running() || SignalWatch::any()) {
    return exit_status(fail(std::errc::invalid_argument,
                            "run() cannot fork its processes while a Runtime or a signals() channel exists; call run() "
                            "before creating either"));
  }
  auto role = supervise(std::exchange(resolved->processes, 1));
  if (!role) return exit_status(fail(role.error()));
  if (const int* status = std::get_if<int>(&*role)) return *status;
  run_as_worker(std::get<WorkerRole>(*std::move(role)), *resolved, main, site);
}

}  // namespace dunlin::detail

void dunlin::report_ready() {
  detail::announce_ready();
}
