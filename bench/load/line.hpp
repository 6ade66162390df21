// One of the run's connections. Between requests it has no stack and no buffer.
#pragma once

#include "plan.hpp"
#include "tally.hpp"

namespace load {

/// What a worker's lines have in common.
struct Job {
  Context ctx;  // what fails after it has ended is not an error
  const Plan& plan;
  Tally& tally;
};

struct Answer {
  int status = 0;  // none for a WebSocket
  std::uint64_t body_bytes = 0;
  bool body_matches = true;
  bool keep_alive = false;
};

/// For one goroutine at a time. It counts its own errors, and opens again after one.
class Line {
 public:
  explicit Line(std::size_t number) noexcept : number_(static_cast<std::uint32_t>(number)) {}

  /// Connects, unless it is open. Returns whether it is.
  bool open(const Job& job);

  /// Makes the request, and checks the response. Returns the size of its body, if a whole one came, right or wrong.
  std::optional<std::uint64_t> exchange(const Job& job);

  /// Finds out whether the server has closed it since the last response.
  void check_idle(const Job& job);

  /// Counts an error unless the message of --expect-push has come, or comes before `ctx` ends.
  void await_push(const Context& ctx, const Job& job);

  void close(const Job& job) noexcept;
  /// A WebSocket's closing handshake goes on after `close`.
  void await_closed() const;

 private:
  Result<> upgrade(const Context& ctx, const Plan& plan);
  Result<Answer> ask_websocket(const Context& ctx, const Job& job);
  bool collect_pushes(const Context& ctx, const Job& job, bool until_expected);
  void count_push(const Job& job, const http::Message& message);
  void close_websocket(const Job& job);

  http::ClientConn conn_;
  std::optional<http::WebSocket> socket_;  // in place of conn_
  std::uint32_t number_;
  bool is_open_ = false;
  bool was_open_ = false;
  bool was_pushed_ = false;
};

}  // namespace load
