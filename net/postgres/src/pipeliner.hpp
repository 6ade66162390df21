// Sends the statements of many goroutines together on one connection, which spares both sides most of their system
// calls and wake-ups.
//
// Callers join a queue. One goroutine at a time waits for a connection on their behalf, and then takes those that have
// gathered as a *group*. Each statement has a Sync of its own, and so is its own transaction.
#pragma once

#include <deque>

#include "pool.hpp"

namespace dunlin::postgres::detail {

/// Any goroutine may use it.
class Pipeliner : public std::enable_shared_from_this<Pipeliner> {
 public:
  explicit Pipeliner(std::shared_ptr<const Pool> pool) noexcept : pool_(std::move(pool)) {}

  /// Nothing if the statement has not run, and must have a connection to itself.
  [[nodiscard]] std::optional<Result<>> run(const Context& ctx, Statement& statement);

 private:
  struct Group;
  struct Request;
  using Requests = std::vector<std::shared_ptr<Request>>;

  void start_gathering();
  void gather_and_run();
  Requests take_group(const std::shared_ptr<Group>& group, std::size_t most);
  Result<> await(const Context& ctx, Request& request, std::unique_lock<Mutex>& lock);
  static Result<> run_group(const Context& ctx, Connection& connection, const Requests& requests);

  const std::shared_ptr<const Pool> pool_;
  Mutex mutex_;  // for what follows, and for the state of each Request and Group
  std::deque<std::shared_ptr<Request>> queue_;
  bool is_gathering_ = false;
};

}  // namespace dunlin::postgres::detail
