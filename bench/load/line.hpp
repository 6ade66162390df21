// One of the run's connections. Between requests it has no stack and no buffer, except in HTTP/2.
#pragma once

#include <dunlin/core/mutex.hpp>

#include "plan.hpp"
#include "tally.hpp"

namespace load_tester {

/// What a worker's lines have in common.
struct Job {
  [[nodiscard]] const Request& next_request() const noexcept {
    return plan.mix.at(plan.mix.size() == 1 ? 0 : turns.fetch_add(1, std::memory_order_relaxed));
  }

  Context ctx;  // what fails after it has ended is not an error
  const Plan& plan;
  Tally& tally;
  std::atomic<std::uint64_t>& turns;
};

class Multiplexer;

/// It counts its own errors, and opens again after one. It is for one goroutine at a time, but in HTTP/2 any number
/// may call `exchange` and `check_idle`.
class Line {
 public:
  explicit Line(std::size_t number) noexcept : number_(static_cast<std::uint32_t>(number)) {}

  /// Connects, unless it is open. Returns whether it is.
  bool open(const Job& job) { return is_open_ || open(job.ctx.with_timeout(job.plan.flags.timeout), job); }

  /// Makes the request, and checks the response. Returns it if a whole one came, right or wrong.
  std::optional<Answer> exchange(const Job& job);

  /// Finds out whether the server has closed it since the last response.
  void check_idle(const Job& job);

  /// Counts an error unless the message of --expect-push has come, or comes before `ctx` ends.
  void await_push(const Context& ctx, const Job& job);

  void close(const Job& job) noexcept;
  /// A WebSocket's closing handshake goes on after `close`.
  void await_closed() const;

 private:
  bool open(const Context& ctx, const Job& job);
  std::optional<Answer> ask_alone(const Job& job, const Request* request);
  static void count_failure(const Job& job, const Error& error, const Request* request);

  Result<> begin_http2(const Context& ctx, const Job& job);
  std::optional<Answer> ask_in_http2(const Job& job, const Request& request);
  void drop_if_spent(const Job& job);

  Result<> upgrade(const Context& ctx, const Plan& plan);
  Result<Answer> ask_websocket(const Context& ctx, const Job& job);
  bool collect_pushes(const Context& ctx, const Job& job, bool until_expected);
  void count_push(const Job& job, const http::Message& message);
  void close_websocket(const Job& job);

  http::ClientConn conn_;
  std::optional<http::WebSocket> socket_;     // in place of conn_
  std::shared_ptr<Multiplexer> multiplexer_;  // or this is
  Mutex mutex_;                               // in HTTP/2, for all the members
  std::uint32_t number_;
  bool is_open_ = false;
  bool was_open_ = false;
  bool was_pushed_ = false;
};

}  // namespace load_tester
