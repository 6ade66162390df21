// A connection that many goroutines can have commands on at once.
//
// Replies come in the order of their commands. So a command that has been sent keeps its place in the queue even if its
// caller leaves, and its reply is dropped. No caller touches the socket, since a write that was cut short would end
// the connection for all. One goroutine reads for as long as the connection lasts, which also notices a hang-up before
// the next command is put in doubt. Another exists only while there is something to write.
#pragma once

#include <dunlin/core/mutex.hpp>

#include <deque>

#include "dialer.hpp"

namespace dunlin::redis::detail {

class Call;

class Line;

/// Destroying it closes the connection.
class Link {
 public:
  Link(Wire wire, Duration reply_timeout);
  Link(Link&&) noexcept = default;
  Link& operator=(Link&&) = delete;
  ~Link();

  /// False once it has failed, or its server has proved to be a replica.
  [[nodiscard]] bool is_usable() const noexcept;
  [[nodiscard]] const std::string& client_id() const noexcept;

 private:
  friend class Call;

  std::shared_ptr<Line> line_;  // shared with the two goroutines
};

/// Commands on a Link, which must outlive this. They are queued at once, and abandoned by the destructor.
class Call {
 public:
  /// `request` has as many commands as there are `replies`, which is at least one.
  Call(const Link& link, std::string_view request, std::span<Value> replies);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Parks for all the replies. It fails with the context's error, and may then be called again. If the connection is
  /// lost, it fails with `Code::unavailable` for commands that were not sent, or else with `Code::outcome_unknown`.
  [[nodiscard]] Result<> wait(const Context& ctx);

  /// Takes the commands back, and returns true, if they have not been sent.
  [[nodiscard]] bool withdraw();

 private:
  friend class Line;

  Line& line_;
  const std::string_view request_;
  // The line's mutex guards the rest.
  std::span<Value> unfilled_;
  Call** place_ = nullptr;  // in one of the line's queues; null once it has its outcome
  bool is_sent_ = false;
  bool is_seen_to_end_ = false;  // only the caller uses this
  Cond ended_;
};

}  // namespace dunlin::redis::detail
