// A request's body that is long or streamed. It is sent by a goroutine of its own, because a server may answer, or
// begin to, before it has read everything.
#pragma once

#include <dunlin/core/wait_group.hpp>
#include <dunlin/net/conn.hpp>

#include "codec/h1/request_writer.hpp"

namespace dunlin::http::detail {

class Upload {
 public:
  /// `conn` and `request` outlive it. `head` is sent first.
  Upload(const Context& ctx, net::Conn& conn, Buffer head, http::ClientRequest& request, OutgoingFraming framing,
         Duration timeout);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload() { ctx_.cancel(); }

  /// When it ended, or `never`.
  [[nodiscard]] TimePoint ended_at() const noexcept { return ended_at_.load(); }

  /// Why it aborted the connection, if it did. A server that stops reading is no reason: it may still answer.
  [[nodiscard]] Result<> check() const { return aborted_ ? fail(fault_) : Result<>(); }

  /// Whether all of it was sent. It waits a moment, since a reply can come before the last write has returned.
  [[nodiscard]] bool completes();

 private:
  void run(http::ClientRequest& request, OutgoingFraming framing, Duration timeout);

  const CancelContext ctx_;
  net::Conn& conn_;
  Buffer output_;
  Error fault_ = Errc::closed;  // written before aborted_
  std::atomic<bool> aborted_{false};
  std::atomic<bool> complete_{false};
  std::atomic<TimePoint> ended_at_{never};
  WaitGroup running_;  // last, so that it waits first
};

}  // namespace dunlin::http::detail
