#include "process/successor.hpp"

#include <dunlin/core/defer.hpp>

#include <spawn.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/clock.hpp"
#include "core/internal/log.hpp"
#include "process/overlap.hpp"
#include "process/service.hpp"

namespace dunlin::detail {
namespace {

constexpr Duration longest_start = 60s;

/// What a program may change of what it was started with.
struct Beginnings {
  Beginnings() noexcept {
    std::error_code ignored;
    directory = std::filesystem::current_path(ignored);
    for (char** each = environ; each != nullptr && *each != nullptr; ++each) variables.emplace_back(*each);
  }

  std::string directory;
  std::vector<std::string> variables;
};

const Beginnings beginnings;

/// The program may have taken flags out of its `argv`.
std::vector<std::string> first_arguments() {
  std::vector<std::string> all;
  std::ifstream file("/proc/self/cmdline");
  for (std::string each; std::getline(file, each, '\0');) all.push_back(each);
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

Result<pid_t> spawn_again(int link, std::span<const NamedListener> listeners) {
  std::vector<std::string> arguments = first_arguments();
  if (arguments.empty()) return fail(std::errc::no_such_file_or_directory, "/proc/self/cmdline cannot be read");
  std::vector<std::string> variables = beginnings.variables;
  std::erase_if(variables, [](std::string_view each) {
    const std::string_view name = each.substr(0, each.find('='));
    return name == "LISTEN_PID" || name == "LISTEN_FDS" || name == "LISTEN_FDNAMES" || name == Inheritance::variable;
  });
  variables.push_back(fmt::format("{}={}", Inheritance::variable, Inheritance::describe(link, listeners)));

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const Defer destroy([&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  });
  const sigset_t none{};  // a supervisor blocks those that it reads
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  // A deployment may have removed it.
  if (access(beginnings.directory.c_str(), X_OK) == 0) {
    posix_spawn_file_actions_addchdir_np(&actions, beginnings.directory.c_str());
  }
  // To duplicate a descriptor onto itself keeps it open through the exec.
  posix_spawn_file_actions_adddup2(&actions, link, link);
  for (const NamedListener& each : listeners) {
    if (!each.fd) return fail(std::errc::too_many_files_open);
    posix_spawn_file_actions_adddup2(&actions, each.fd.get(), each.fd.get());
  }

  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, path, &actions, &attributes, pointers_to(arguments).data(), pointers_to(variables).data());
  if (error != 0) return fail(system_error(error).wrap(printable(path)));
  return pid;
}

void report_failed_restart(std::string_view why) {
  log("the restart has failed, and this process carries on: {}", why);
  Overlap::get().add(UniqueFd());
  announce_failed_restart();
}

}  // namespace

Successor::Successor(pid_t pid, UniqueFd link) noexcept
    : pid_(pid), link_(std::move(link)), deadline_(real_now() + longest_start) {}

std::optional<Successor> Successor::start(std::vector<NamedListener> listeners) {
  announce_restart();
  Overlap::get().expect_link();
  std::array<int, 2> ends = {-1, -1};
  const bool is_linked = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const Result<pid_t> pid = [&]() -> Result<pid_t> {
    if (!is_linked) return fail(system_error(errno).wrap("socketpair"));
    if (getpid() == 1)
      return fail(std::errc::not_supported, "this is process 1, and its container would stop when it exits");
    return spawn_again(theirs.get(), listeners);
  }();
  if (!pid) {
    report_failed_restart(pid.error().message());
    return std::nullopt;
  }
  log("restarting: process {} has started", *pid);
  return Successor(*pid, std::move(ours));
}

Successor::State Successor::check() {
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) != 0) {
    report_failed_restart(fmt::format("process {} {}", pid_, fate_of(status)));
    return State::failed;
  }
  // It need not be the same process, if the file is now a script.
  if (pid_t ready = 0; link_ && recv(link_.get(), &ready, sizeof ready, MSG_DONTWAIT) == sizeof ready) {
    log("process {} is ready, and process {} drains", ready, getpid());
    Overlap::get().add(std::move(link_));
    announce_handover(ready);
    return State::ready;
  }
  if (real_now() < deadline_) return State::starting;
  if (link_)
    log("after {} s, the new process {} is not accepting on every address of the old process; stopping the new process",
        longest_start / 1s, pid_);
  dismiss();
  return State::starting;
}

void Successor::dismiss() noexcept {
  kill(pid_, link_ ? SIGTERM : SIGKILL);
  link_ = UniqueFd();
  deadline_ = real_now() + longest_start;
}

void refuse_restart() {
  log("no restart: process {} is {}", getpid(),
      is_process_ending()  ? "ending"
      : is_process_ready() ? "restarting"
                           : "not yet ready");
}

std::string fate_of(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), sigdescr_np(WTERMSIG(wait_status)));
}

}  // namespace dunlin::detail
