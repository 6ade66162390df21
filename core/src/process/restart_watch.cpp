#include "process/restart_watch.hpp"

#include <condition_variable>
#include <csignal>

#include "core/internal/log.hpp"
#include "process/listener_table.hpp"
#include "process/overlap.hpp"
#include "process/service.hpp"
#include "process/successor.hpp"
#include "process/worker.hpp"
#include "process/worker_line.hpp"

namespace dunlin::detail {
namespace {

void watch_overlap(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any only_stop_wakes;
  std::unique_lock lock(mutex);
  while (Overlap::get().is_on() && !stop.stop_requested()) {
    if (Overlap::get().attend()) tell_all_of_gap();
    only_stop_wakes.wait_for(lock, stop, Overlap::period, [] { return false; });
  }
}

}  // namespace

RestartWatch::RestartWatch(std::function<void()> drain)
    : drain_(std::move(drain)),
      overlap_thread_(Overlap::get().is_on() ? std::jthread(watch_overlap) : std::jthread()),
      watch_({SIGUSR2}, [this](int /*signal*/) { on_signal(); }, SignalWatch::Role::fallback) {}

void RestartWatch::on_signal() {
  if (WorkerProcess* worker = WorkerProcess::current()) return worker->tell(LinkMessage::Kind::restart);
  if (!ListenerTable::get().is_of_a_server()) die_of(SIGUSR2);
  if (!is_process_ready() || is_process_ending() || is_restarting_.exchange(true)) return refuse_restart();
  thread_ = std::jthread([this](const std::stop_token& stop) { restart(stop); });
}

void RestartWatch::restart(const std::stop_token& stop) {
  std::optional<Successor> successor = Successor::start(ListenerTable::get().copies());
  for (; successor; std::this_thread::sleep_for(Successor::period)) {
    if (stop.stop_requested() || is_process_ending()) return successor->dismiss();
    const Successor::State state = successor->check();
    if (state == Successor::State::ready) {
      drain_();
      return watch_overlap(stop);
    }
    if (state == Successor::State::failed) break;
  }
  is_restarting_ = false;
}

}  // namespace dunlin::detail
