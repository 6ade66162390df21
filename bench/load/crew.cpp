#include "crew.hpp"

#include <dunlin/net.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "traffic.hpp"

namespace load_tester {
namespace {

/// Lets every worker wake before the first request is due.
constexpr Duration head_start_per_worker = 1ms;

std::unexpected<Error> failed_to(std::string_view what) {
  return fail(Error(static_cast<std::errc>(errno)).wrap(what));
}

}  // namespace

Result<> Crew::Cue::open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return failed_to("make a pipe");
  reader = ends[0];
  writer = ends[1];
  return {};
}

Crew::Cue::~Cue() {
  give();
  if (reader >= 0) close(reader);
}

void Crew::Cue::give() noexcept {
  if (writer >= 0) close(std::exchange(writer, -1));
}

bool Crew::Cue::await(const Context& ctx) const {
  return net::wait_readable(ctx, reader).has_value();
}

void Crew::Desk::finish(Stage done) noexcept {
  finished_at = now();
  stage = done;
}

Result<std::unique_ptr<Crew>> Crew::start(const Plan& plan) {
  std::unique_ptr<Crew> crew(new Crew(plan));
  void* shared =
      mmap(nullptr, plan.processes * sizeof(Desk), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return failed_to("map the workers' counts");
  crew->desks_ = {static_cast<Desk*>(shared), plan.processes};
  std::ranges::uninitialized_value_construct(crew->desks_);
  for (Cue* cue : {&crew->begin_, &crew->halt_, &crew->leave_}) DUNLIN_TRY(cue->open());

  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, no worker could be waited for
  // A Ctrl-C must not reach a worker before that has begun to ignore it.
  sigset_t all{};
  sigset_t usual{};
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  const Defer unblock([&] { pthread_sigmask(SIG_SETMASK, &usual, nullptr); });
  for (std::size_t index = 0; index < plan.processes; ++index) {
    const pid_t pid = fork();
    if (pid < 0) return failed_to(fmt::format("start process {} of {} (see `ulimit -u`)", index + 1, plan.processes));
    if (pid == 0) crew->become_worker(index, usual);
    crew->pids_.push_back(pid);
  }
  return crew;
}

Crew::~Crew() {
  for (Cue* cue : {&halt_, &begin_, &leave_}) cue->give();
  for (const pid_t pid : pids_) {
    while (pid != 0 && waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  if (!desks_.empty()) munmap(desks_.data(), desks_.size_bytes());
}

void Crew::become_worker(std::size_t index, const sigset_t& mask) {
  for (Cue* cue : {&begin_, &halt_, &leave_}) cue->give();  // its own copy, or the pipe would never close
  for (const int signal : {SIGINT, SIGTERM}) std::ignore = std::signal(signal, SIG_IGN);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  try {
    // When a hundred workers leave at once, one may wait longer for a CPU than the usual grace.
    Runtime({.procs = plan_.procs, .exit_grace = 1min}).block_on([&](const Context& ctx) { work(ctx, index); });
  } catch (const std::exception& error) {
    desks_[index].tally[Fault::worker].add(error.what(), 0);
    _exit(1);
  }
  _exit(0);
}

void Crew::work(const Context& ctx, std::size_t index) {
  Desk& desk = desks_[index];
  const CancelContext going = ctx.with_cancel();
  WaitGroup watcher;
  const Defer stop_watching([&] { going.cancel(); });
  watcher.go([&] {
    if (halt_.await(going)) going.cancel();
  });

  std::atomic<std::uint64_t> turns = index * plan_.share(plan_.flags.connections, 0);  // the ramps' turns join up
  Traffic traffic({.ctx = going, .plan = plan_, .tally = desk.tally, .turns = turns}, index);
  traffic.ramp();
  desk.finish(Stage::ramp);
  if (begin_.await(going) && desk.load_start.load() != TimePoint()) traffic.load(desk.load_start);
  desk.finished_at = now();
  traffic.take_census();
  desk.stage = Stage::load;
  std::ignore = leave_.await(ctx);
}

TimePoint Crew::begin_load() {
  const TimePoint start = now() + head_start_per_worker * desks_.size();
  for (Desk& desk : desks_) desk.load_start = start;
  begin_.give();
  return start;
}

std::optional<TimePoint> Crew::finished(Stage stage) {
  notice_deaths();
  TimePoint last;
  for (const Desk& desk : desks_) {
    if (desk.stage < stage) return std::nullopt;
    last = std::max(last, desk.finished_at.load());
  }
  return last;
}

void Crew::notice_deaths() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto found = std::ranges::find(pids_, pid);
    if (found == pids_.end()) continue;
    *found = 0;
    Desk& desk = desks_[static_cast<std::size_t>(found - pids_.begin())];
    desk.tally[Fault::worker].add(WIFSIGNALED(status)
                                      ? fmt::format("process {} was killed by signal {}", pid, WTERMSIG(status))
                                      : fmt::format("process {} exited with status {}", pid, WEXITSTATUS(status)));
    desk.tally.connections = {};
    desk.finish(Stage::load);
  }
}

std::unique_ptr<Tally> Crew::sum() const {
  auto total = std::make_unique<Tally>();
  for (const Desk& desk : desks_) total->add(desk.tally);
  return total;
}

}  // namespace load_tester
