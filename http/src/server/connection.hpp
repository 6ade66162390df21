// An HTTP/1 connection's goroutine.
//
// Between requests it hibernates, and this object is all that is left of it: no stack, and no buffer. When bytes
// come it is resumed on whatever stack is at hand, answers the requests that they hold, posts the responses to the
// ring's next batch, and hibernates again. So a request whose handler does not park costs no switch at all.
#pragma once

#include <dunlin/detail/acceptor.hpp>
#include <dunlin/detail/conn_access.hpp>
#include <dunlin/detail/hooks.hpp>
#include <dunlin/detail/socket_routine.hpp>

#include "server/server.hpp"
#include "server/transport.hpp"

namespace dunlin::detail {

class Connection final : public SocketRoutine, private CancelListener {
 public:
  Connection(Server& server, net::Conn conn, Acceptor::Seat seat);
  ~Connection() override;

 private:
  std::optional<TimePoint> resume(Event event) override;
  Socket& socket() noexcept override { return ConnAccess::socket(conn_); }
  void on_cancel(Cancellation& /*drain*/) noexcept override { interrupt(); }

  bool shake_hands(Transport& transport);
  bool serve_input(Transport& transport);
  bool has_request(Buffer& input) noexcept;
  void wait_at_most(Duration timeout) noexcept;

  Acceptor::Seat seat_;  // first, so that it is given up last
  Server& server_;
  net::Conn conn_;
  TimePoint idle_deadline_ = never;
  std::uint8_t blank_bytes_ = 0;  // skipped since the last request
};

}  // namespace dunlin::detail
