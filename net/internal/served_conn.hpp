// A server's connection that hibernates while it is idle, and is closed then by a timeout, a drain or a newcomer.
#pragma once

#include "core/internal/socket_routine.hpp"
#include "net/internal/acceptor.hpp"
#include "net/internal/conn_access.hpp"

namespace dunlin::net::detail {

class ServedConn : public SocketRoutine {
 protected:
  ServedConn(net::Conn conn, Acceptor::Seat seat) noexcept : seat_(std::move(seat)), conn_(std::move(conn)) {}

  /// Gets every event but `interrupt`, and `timeout` for whatever ends an idle connection. Returns whether the
  /// connection stays open, which after `timeout` it does not.
  virtual bool serve(Event event) = 0;

  /// Says that the connection has been idle since `moment`, and may be for `timeout`.
  void wait_at_most(Duration timeout, TimePoint moment = now(), Duration allowance = 0s) noexcept {
    begin_wait(drain().done() ? std::min(timeout, seat_.acceptor().idle_time_in_drain(allowance)) : timeout, allowance,
               moment);
  }

  /// The same for a new one.
  void wait_for_first_bytes(Duration timeout) noexcept { wait_at_most(timeout, now(), newcomer_grace); }

  [[nodiscard]] net::Conn& conn() noexcept { return conn_; }
  [[nodiscard]] Acceptor::Seat& seat() noexcept { return seat_; }
  [[nodiscard]] const Context& drain() const noexcept { return seat_.shard().drain; }
  /// For handlers. It ends when the drain has run out.
  [[nodiscard]] const Context& context() const noexcept { return seat_.acceptor().local_shard().handlers; }

 private:
  bool resume(Event event) final;
  Socket& socket() noexcept final { return ConnAccess::socket(conn_); }
  IdleQueue* idle_queue() noexcept final { return &seat_.acceptor().idle_queue(); }

  Acceptor::Seat seat_;  // first, so that it is given up last
  [[no_unique_address]] net::Conn conn_;
};

}  // namespace dunlin::net::detail
