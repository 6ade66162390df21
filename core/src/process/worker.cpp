#include "process/worker.hpp"

#include <dunlin/core/metrics.hpp>
#include <dunlin/core/run.hpp>
#include <dunlin/detail/recover.hpp>

#include <algorithm>

#include "base/runtime_log.hpp"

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
    } else {
      report_metrics();
    }
  }
  answers_.close();
}

void WorkerProcess::hang_up() noexcept {
  shutdown(link_.fd(), SHUT_RD);
  listener_.join();
}

void WorkerProcess::tell(LinkMessage::Kind kind, std::string_view body) {
  const std::scoped_lock lock(send_mutex_);
  link_.send(kind, body);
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

Result<std::shared_ptr<PortClaim>> WorkerProcess::claim_port(sockaddr_storage& address, socklen_t size,
                                                             bool reuse_port) {
  const std::scoped_lock lock(claims_mutex_);
  std::vector<std::shared_ptr<PortClaim>>& claims = claims_[to_link_body(address)];
  const auto is_free = [](const auto& claim) { return claim.use_count() == 1 || claim->released; };
  const auto ordinal = static_cast<std::uint16_t>(std::ranges::find_if(claims, is_free) - claims.begin());

  const PortRequest request{.address = address, .size = size, .ordinal = ordinal, .reuse_port = reuse_port};
  const std::string answer = DUNLIN_TRY(ask(LinkMessage::Kind::reserve_port, to_link_body(request)));
  const auto grant = from_link_body<PortGrant>(answer);
  if (grant.error != 0) return fail(system_error(grant.error));
  address = grant.address;
  if (ordinal == claims.size()) claims.emplace_back();
  return claims[ordinal] = std::make_shared<PortClaim>();
}

bool is_worker_process() noexcept {
  return this_worker != nullptr;
}

Result<std::shared_ptr<PortClaim>> claim_shared_port(sockaddr_storage& address, socklen_t size, bool reuse_port) {
  return this_worker->claim_port(address, size, reuse_port);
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
