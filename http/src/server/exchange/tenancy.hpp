#pragma once

#include "server/exchange/server.hpp"
#include "server/exchange/transport.hpp"

namespace dunlin::http::detail {

/// The place in the server of a connection that has left HTTP/1 for a goroutine of another kind.
class Tenancy {
 public:
  Tenancy(Server& server, Acceptor::Seat& seat) : server_(&server), seat_(seat.pass_on()) {}
  Tenancy(Tenancy&& other) noexcept : server_(std::exchange(other.server_, nullptr)), seat_(std::move(other.seat_)) {}
  Tenancy& operator=(Tenancy&&) = delete;
  ~Tenancy() {
    if (server_ != nullptr && server_->metrics != nullptr) server_->metrics->count_connection(-1);
  }

  [[nodiscard]] Server& server() const noexcept { return *server_; }
  [[nodiscard]] const Context& drain() const noexcept { return seat_.shard().drain; }
  /// It ends when the drain has run out.
  [[nodiscard]] const Context& context() const noexcept { return seat_.shard().handlers; }

 private:
  Server* server_;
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
