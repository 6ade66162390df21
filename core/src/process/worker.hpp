// A worker process's side of its link to the supervisor.
#pragma once

#include <dunlin/core/chan.hpp>
#include <dunlin/core/mutex.hpp>

#include <mutex>
#include <thread>

#include "core/internal/listener_record.hpp"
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

  /// False once the supervisor has gone, or has put another worker in this one's place.
  [[nodiscard]] bool is_linked() const noexcept { return is_linked_; }

  void tell(LinkMessage::Kind kind, std::string_view body = {}, int passed = -1);
  void report_metrics();

  /// It parks, and fails if the supervisor has gone.
  Result<std::string> ask(LinkMessage::Kind kind, std::string_view body = {});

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
  std::atomic<bool> is_linked_{true};
  std::thread listener_;
};

}  // namespace dunlin::detail
