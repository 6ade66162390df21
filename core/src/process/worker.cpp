#include "process/worker.hpp"

#include <dunlin/core/metrics.hpp>
#include <dunlin/core/run.hpp>
#include <dunlin/detail/recover.hpp>

#include <csignal>

#include "base/runtime_log.hpp"
#include "process/service.hpp"

namespace dunlin {
namespace detail {
namespace {

constinit WorkerProcess* this_worker = nullptr;  // written before the process has a second thread

}  // namespace

WorkerProcess& WorkerProcess::become(WorkerRole role) {
  this_worker = new WorkerProcess(std::move(role));
  restart_relay();
  this_worker->listener_ = std::thread(&WorkerProcess::listen, this_worker);
  return *this_worker;
}

WorkerProcess* WorkerProcess::current() noexcept {
  return this_worker;
}

void WorkerProcess::listen() {
  pthread_setname_np(pthread_self(), "dunlin-link");
  while (std::optional<LinkMessage> message = link_.receive()) {
    if (message->kind == LinkMessage::Kind::answer) {
      answers_.send(std::move(message->body));
    } else if (message->kind == LinkMessage::Kind::handed_over) {
      announce_handover(0);
      kill(getpid(), SIGTERM);
    } else {
      report_metrics();
    }
  }
  is_linked_ = false;
  answers_.close();
}

void WorkerProcess::hang_up() noexcept {
  shutdown(link_.fd(), SHUT_RD);
  listener_.join();
}

void WorkerProcess::tell(LinkMessage::Kind kind, std::string_view body, int passed) {
  const std::scoped_lock lock(send_mutex_);
  link_.send(kind, body, passed);
}

void WorkerProcess::report_metrics() {
  std::string text;
  std::ignore = recover([&] { text = metrics::registry().text(); }, [] { return "a metric's function"; });
  tell(LinkMessage::Kind::metrics, text);
}

Result<std::string> WorkerProcess::ask(LinkMessage::Kind kind, std::string_view body) {
  const std::scoped_lock turn(ask_mutex_);
  tell(kind, body);
  std::optional<std::string> answer = answers_.recv();
  if (!answer) return fail(Errc::closed, "the parent process has gone");
  return *std::move(answer);
}

bool is_worker_process() noexcept {
  return this_worker != nullptr;
}

}  // namespace detail

std::size_t process_index() noexcept {
  return detail::this_worker != nullptr ? detail::this_worker->index() : 0;
}

std::string metrics::Registry::summed_text() const {
  if (detail::this_worker == nullptr || state_ != registry().state_) return text();
  Result<std::string> sum = detail::this_worker->ask(detail::LinkMessage::Kind::sum_metrics);
  return sum ? *std::move(sum) : text();
}

}  // namespace dunlin
