// A worker process's side of its link to the supervisor.
#pragma once

#include <dunlin/core/chan.hpp>
#include <dunlin/core/mutex.hpp>

#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "core/internal/shared_port.hpp"
#include "process/supervisor.hpp"

namespace dunlin::detail {

/// Any thread may use it. It has a thread of its own, so it reports however busy the runtime is.
class WorkerProcess {
 public:
  /// Makes this process a worker, for good.
  static WorkerProcess& become(WorkerRole role);
  /// Null unless it is one.
  static WorkerProcess* current() noexcept;

  [[nodiscard]] std::size_t index() const noexcept { return index_; }

  void tell(LinkMessage::Kind kind, std::string_view body = {});
  void report_metrics();

  /// These park, and fail if the supervisor has gone.
  Result<std::string> ask(LinkMessage::Kind kind, std::string_view body = {});
  Result<std::shared_ptr<PortClaim>> claim_port(sockaddr_storage& address, socklen_t size, bool reuse_port);

  /// Ends the thread, before the process's static objects go.
  void hang_up() noexcept;

 private:
  explicit WorkerProcess(WorkerRole role) : index_(role.index), link_(std::move(role.link)) {}

  void listen();

  const std::size_t index_;
  Link link_;
  std::mutex send_mutex_;
  Mutex ask_mutex_;
  Chan<std::string> answers_{1};
  Mutex claims_mutex_;
  std::map<std::string, std::vector<std::shared_ptr<PortClaim>>> claims_;  // claims_mutex_; by address and ordinal
  std::thread listener_;
};

}  // namespace dunlin::detail
