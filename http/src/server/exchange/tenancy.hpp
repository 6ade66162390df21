#pragma once

#include "server/exchange/server.hpp"
#include "server/exchange/transport.hpp"

namespace dunlin::http::detail {

/// The place in the server of a connection that has left HTTP/1 for a goroutine of another kind.
class Tenancy {
 public:
  explicit Tenancy(Acceptor::Seat& seat) : seat_(seat.pass_on()) {}
  Tenancy(Tenancy&& other) noexcept = default;
  Tenancy& operator=(Tenancy&&) = delete;
  ~Tenancy() {
    if (seat_.counts() && server().metrics != nullptr) server().metrics->count_connection(-1);
  }

  [[nodiscard]] Server& server() const noexcept { return Server::of(seat_); }
  [[nodiscard]] const Context& drain() const noexcept { return seat_.shard().drain; }
  /// It ends when the drain has run out.
  [[nodiscard]] const Context& context() const noexcept { return seat_.shard().handlers; }

 private:
  Acceptor::Seat seat_;
};

/// What an Upgrade is given. The transport's output ends with the response's head, and its input is what followed the
/// request, which must be copied: the request has views of that Buffer.
struct Handover {
  Transport& transport;
  const http::Request& request;
  http::Delivery& delivery;
  Tenancy tenancy;
};

}  // namespace dunlin::http::detail
