#include "process/service.hpp"

#include <dunlin/core/log.hpp>

#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/repeats.hpp"
#include "base/stderr_queue.hpp"
#include "process/inheritance.hpp"
#include "process/worker.hpp"

namespace dunlin::detail {
namespace {

constinit std::atomic<bool> process_is_ready{false};
constinit std::atomic<bool> process_is_ending{false};

const CancelContext& handover_scope() {
  static const auto* const only = new CancelContext(Context().with_cancel());  // threads may outlive static objects
  return *only;
}

void notify_manager(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");  // NOLINT(concurrency-mt-unsafe): only setenv races with it
  const std::string_view path = variable != nullptr ? variable : "";
  if (path.empty() || WorkerProcess::current() != nullptr) return;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t size = offsetof(sockaddr_un, sun_path) + path.copy(address.sun_path, sizeof address.sun_path);
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const UniqueFd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  constexpr timeval patience{.tv_sec = 1, .tv_usec = 0};
  setsockopt(sender.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (sendto(sender.get(), state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
             static_cast<socklen_t>(size)) < 0) {
    const Error error = system_error(errno);
    log("cannot write to NOTIFY_SOCKET, {}: {}", printable(path), error);
  }
}

}  // namespace

const Context& handover() noexcept {
  return handover_scope();
}

bool is_process_ready() noexcept {
  return process_is_ready;
}

bool is_process_ending() noexcept {
  return process_is_ending;
}

void announce_ready() {
  if (process_is_ready) return;
  Inheritance::get().close_listeners();
  announce_workers_ready();
}

void announce_workers_ready() {
  if (process_is_ending || process_is_ready.exchange(true)) return;
  if (WorkerProcess* worker = WorkerProcess::current()) return worker->tell(LinkMessage::Kind::ready);
  // systemd hears only its main process, which is the predecessor until that says otherwise.
  if (!Inheritance::get().tell_predecessor()) notify_manager("READY=1");
}

void announce_restart() {
  notify_manager(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", real_now().time_since_epoch() / 1us));
}

void announce_failed_restart() {
  if (!process_is_ending) notify_manager("READY=1");
}

void announce_handover(pid_t successor) {
  process_is_ending = true;
  notify_manager(fmt::format("MAINPID={}\nREADY=1", successor));
  handover_scope().cancel({Errc::canceled, "a new process has taken over"});
}

void announce_stop() {
  if (!process_is_ending.exchange(true) && process_is_ready) notify_manager("STOPPING=1");
}

void forget_announcements() noexcept {
  process_is_ready = process_is_ending = false;
}

void exit_without_waiting() noexcept {
  summarize_all_repeats();
  write_last_words();
  // A goroutine that is stuck may hold its lock.
  if (ftrylockfile(stdout) == 0) std::ignore = std::fflush(stdout);
  std::_Exit(1);
}

}  // namespace dunlin::detail
