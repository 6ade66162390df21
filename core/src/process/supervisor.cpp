#include "process/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "base/clock.hpp"
#include "base/log_format.hpp"
#include "core/internal/log.hpp"
#include "process/metrics_desk.hpp"
#include "process/overlap.hpp"
#include "process/port_book.hpp"
#include "process/service.hpp"
#include "process/signal_reader.hpp"
#include "process/successor.hpp"
#include "process/switchboard.hpp"

namespace dunlin::detail {
namespace {

constexpr std::array supervised_signals = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

// The pause before a restart doubles for as long as workers die young.
constexpr Duration shortest_restart_pause = 50ms;
constexpr Duration longest_restart_pause = 5s;
constexpr Duration worker_youth = 5s;
/// Connections wait in a dead worker's backlog for its replacement, unless the pause is longer than this.
constexpr Duration longest_pause_with_backlog = 1s;

/// Both ends are invalid if it could not be made.
struct SocketPair {
  SocketPair() noexcept {
    std::array<int, 2> ends = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) fcntl(ends[0], F_SETFL, O_NONBLOCK);
    ours = UniqueFd(ends[0]);
    theirs = UniqueFd(ends[1]);
  }

  UniqueFd ours;  // it does not block
  UniqueFd theirs;
};

class Supervisor {
 public:
  explicit Supervisor(std::size_t workers) : slots_(workers), links_(workers), desk_(links_) {}

  Result<std::variant<WorkerRole, int>> run() {
    if (signals_.fd() < 0) return fail(system_error(errno).wrap("signalfd"));
    while (is_active()) {
      for (std::size_t index = 0; index < slots_.size(); ++index) {
        if (slots_[index].start_at > now()) continue;
        if (std::optional<WorkerRole> role = start(index)) return *std::move(role);
      }
      wait_for_news();
      while (const int signal = signals_.next()) handle(signal);
      for (std::size_t index = 0; index < slots_.size(); ++index) attend(index);
      switchboard_.attend();
      attend_overlap();
      std::erase_if(retired_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
      if (successor_) attend_successor();
    }
    stop(status_);
    return status_;
  }

 private:
  struct Slot {
    [[nodiscard]] bool is_active() const noexcept { return pid != 0 || start_at != never; }

    pid_t pid = 0;
    TimePoint start_at = TimePoint::min();
    TimePoint started;
    Duration pause = 0s;  // before its last restart; zero until there has been one
    bool returned = false;
    bool is_ready = false;
  };

  [[nodiscard]] bool is_active() const noexcept {
    return std::ranges::any_of(slots_, &Slot::is_active) || !retired_.empty();
  }

  /// Returns a role in the new process, and nothing in this one.
  std::optional<WorkerRole> start(std::size_t index) {
    Slot& slot = slots_[index];
    slot = {.start_at = never, .started = now(), .pause = slot.pause};
    SocketPair link;
    SocketPair line;
    const bool linked = link.ours && line.ours;
    const pid_t supervisor = getpid();
    if (linked) std::ignore = std::fflush(nullptr);  // or each worker would write it again
    const pid_t pid = linked ? fork() : -1;
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGTERM);
      if (getppid() != supervisor) _exit(0);
      return WorkerRole{
          .index = index, .workers = slots_.size(), .link = std::move(link.theirs), .line = std::move(line.theirs)};
    }
    if (pid < 0) {
      log("cannot start worker {}: {}", index, system_error(errno));
      slot.pause == 0s ? stop(1) : schedule_restart(slot);
      return std::nullopt;
    }
    if (slot.pause != 0s) desk_.count_restart();
    slot.pid = pid;
    links_[index] = Link(std::move(link.ours));
    switchboard_.add(std::move(line.ours));
    return std::nullopt;
  }

  void wait_for_news() {
    if (!is_active()) return;
    TimePoint until =
        std::min({desk_.settle(), std::ranges::min(slots_, {}, &Slot::start_at).start_at,
                  successor_ ? after(Successor::period) : never, Overlap::get().is_on() ? overlap_due_ : never});
    std::vector<pollfd> polled = {{.fd = signals_.fd(), .events = POLLIN, .revents = 0}};
    for (const Link& link : links_) {
      const auto events = static_cast<short>(link.has_unsent() ? POLLIN | POLLOUT : POLLIN);
      if (!link.ended()) polled.push_back({.fd = link.fd(), .events = events, .revents = 0});
    }
    until = std::min(until, switchboard_.add_to(polled));
    const timespec limit = to_timespec(std::max(until - now(), Duration::zero()));
    ppoll(polled.data(), polled.size(), until == never ? nullptr : &limit, nullptr);
  }

  void handle(int signal) {
    if (signal == SIGCHLD) return;
    if (signal != SIGINT && signal != SIGTERM) {
      passed_on_ = signal;
      may_restart_ |= signal == SIGUSR2;
      survivors_ = std::ranges::count_if(slots_, [](const Slot& slot) { return slot.pid != 0; });
      send_to_all(signal);
    } else if (!std::exchange(signalled_, true)) {
      stop(0);
    } else {
      status_ = 128 + signal;
      send_to_all(SIGKILL);
    }
  }

  void attend(std::size_t index) {
    Slot& slot = slots_[index];
    if (slot.pid == 0) return;
    int wait_status = 0;
    const bool ended = waitpid(slot.pid, &wait_status, WNOHANG) > 0;  // first, so that its last words are read
    links_[index].flush();
    while (std::optional<LinkMessage> message = links_[index].receive()) {
      if (message->kind == LinkMessage::Kind::retiring && !ended && !stopping_) return retire(index);
      handle(index, *std::move(message));
    }
    if (ended) bury(index, wait_status);
  }

  void handle(std::size_t index, LinkMessage message) {
    using enum LinkMessage::Kind;
    switch (message.kind) {
      case reserve_port: links_[index].send(answer, to_link_body(grant_port(message.body))); break;
      case sum_metrics: desk_.ask_for_sum(index); break;
      case metrics: desk_.report(index, std::move(message.body)); break;
      case error:
        if (std::exchange(last_error_, message.body) != message.body) log_line(message.body, LogLevel::error);
        break;
      case returned: slots_[index].returned = true; break;
      case listening:
        if (message.fd && !stopping_) listeners_.put({std::move(message.body), index, std::move(message.fd)});
        break;
      case not_listening: listeners_.close_listeners(index, message.body); break;
      case ready: note_ready(index); break;
      case restart:
        if (std::exchange(may_restart_, false)) start_successor();
        break;
      default: break;
    }
  }

  /// After a restart the ports are held by inherited listeners, and are not in the book.
  PortGrant grant_port(std::string_view request) {
    const std::vector<NamedListener> held = listeners_.copies();
    const auto namesake = std::ranges::find(held, request.substr(sizeof(PortRequest)), &NamedListener::name);
    return namesake != held.end() ? grant_of(namesake->fd) : ports_.reserve(from_link_body<PortRequest>(request));
  }

  /// A worker without listeners never says that it is ready.
  void note_ready(std::size_t ready) {
    slots_[ready].is_ready = true;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      if (!slots_[index].is_ready && listeners_.has_any_for(index)) return;
    }
    if (is_process_ready()) return;
    // The predecessor may have had more workers.
    for (const NamedListener& each : listeners_.copies()) {
      if (each.slot >= slots_.size()) listeners_.close_listeners(each.slot);
    }
    announce_workers_ready();
  }

  void start_successor() {
    if (!is_process_ready() || stopping_ || successor_) return refuse_restart();
    successor_ = Successor::start(listeners_.copies());
  }

  void attend_successor() {
    const Successor::State state = successor_->check();
    if (state != Successor::State::starting) successor_.reset();
    if (state == Successor::State::ready) stop(0);
  }

  void attend_overlap() {
    if (!Overlap::get().is_on() || now() < overlap_due_) return;
    overlap_due_ = after(Overlap::period);
    if (Overlap::get().attend()) switchboard_.tell_all_of_gap();
  }

  /// Its drain may be long, and nobody would accept from its backlog meanwhile.
  void retire(std::size_t index) {
    Slot& slot = slots_[index];
    log("worker {} (process {}) is draining; starting another", index, slot.pid);
    retired_.push_back(vacate(index));
    slot.pause = shortest_restart_pause;
    slot.start_at = now();
  }

  pid_t vacate(std::size_t index) {
    links_[index] = Link();
    desk_.retire(index);
    return std::exchange(slots_[index].pid, 0);
  }

  void bury(std::size_t index, int wait_status) {
    Slot& slot = slots_[index];
    const pid_t pid = vacate(index);
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    const int status = signal != 0 ? 128 + signal : WEXITSTATUS(wait_status);
    const std::string fate = fate_of(wait_status);
    // Such a signal ends the program, as it would a single process.
    const bool none_handles_it = signal != 0 && signal == passed_on_ && --survivors_ == 0;
    if (stopping_) {
      // One that had not yet begun to catch the signal had nothing to drain.
      if (signal == SIGTERM || signal == SIGINT || status_ != 0) return;
      if (signal != 0) log("worker {} (process {}) {}", index, pid, fate);
      status_ = status;
    } else if (!none_handles_it && (!slot.returned || (status != 0 && slot.pause != 0s))) {
      log("worker {} (process {}) {}; starting another", index, pid, fate);
      schedule_restart(slot);
    } else if (status != 0) {
      stop(status);
    }
    if (!slot.is_active() || slot.pause > longest_pause_with_backlog) listeners_.close_listeners(index);
  }

  static void schedule_restart(Slot& slot) noexcept {
    const bool died_young = now() - slot.started < worker_youth;
    slot.pause = std::clamp(died_young ? 2 * slot.pause : 0s, shortest_restart_pause, longest_restart_pause);
    slot.start_at = after(slot.pause);
  }

  void stop(int status) {
    if (std::exchange(stopping_, true)) return;
    status_ = status;
    announce_stop();
    if (successor_) std::exchange(successor_, std::nullopt)->dismiss();
    ports_.release();
    listeners_.close_listeners();
    for (Slot& slot : slots_) slot.start_at = never;
    if (!handover().done()) return send_to_all(SIGTERM);
    for (Link& link : links_) link.send(LinkMessage::Kind::handed_over);
  }

  void send_to_all(int signal) const noexcept {
    for (const Slot& slot : slots_) {
      if (slot.pid != 0) kill(slot.pid, signal);
    }
    for (const pid_t pid : retired_) kill(pid, signal);
  }

  SignalReader signals_{supervised_signals};
  std::vector<Slot> slots_;
  std::vector<Link> links_;
  MetricsDesk desk_;
  PortBook ports_;
  Switchboard switchboard_;
  Inheritance& listeners_ = Inheritance::get();
  std::vector<pid_t> retired_;  // have been replaced, and are draining
  std::optional<Successor> successor_;
  TimePoint overlap_due_;
  std::string last_error_;
  int status_ = 0;
  int passed_on_ = 0;             // the last such signal
  std::ptrdiff_t survivors_ = 0;  // of those that got it
  bool may_restart_ = false;      // every worker answers a SIGUSR2, and only the first counts
  bool signalled_ = false;
  bool stopping_ = false;
};

}  // namespace

Result<std::variant<WorkerRole, int>> supervise(std::size_t workers) {
  never_wait_for_stderr();
  share_log_level();
  DUNLIN_TRY(Overlap::get().share_with_workers());
  return Supervisor(workers).run();
}

}  // namespace dunlin::detail
