#pragma once

#include <dunlin/net.hpp>

#include "support/go_test.hpp"

namespace test {

/// Both ends of a connection.
struct ConnPair {
  net::Conn client;
  net::Conn server;
};

ConnPair connect_pair(const Context& ctx, std::string_view address = "127.0.0.1:0");

/// What one read brings.
Result<std::string> read_some(const Context& ctx, net::Conn& conn);

/// Everything up to the end of the stream.
Result<std::string> read_to_end(const Context& ctx, net::Conn& conn);

/// Closes with a reset.
void reset(net::Conn& conn);

/// Bytes that depend on their offset and on `seed`, so that a loss, a repeat or a mix-up shows.
std::string counted_bytes(std::size_t size, unsigned seed = 0);

/// More than a loopback socket and its peer can hold.
inline constexpr std::size_t overflowing_size = std::size_t{48} << 20;

/// A call of `serve` in a goroutine of its own, on a free port.
class Serving {
 public:
  using Serve = std::move_only_function<Result<>(const Context&, net::Listener)>;

  Serving(const Context& ctx, Serve serve, std::string_view address = "127.0.0.1:0");
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;
  ~Serving() { begin_drain(); }

  [[nodiscard]] const net::Address& address() const { return address_; }
  void begin_drain() const { ctx_.cancel(); }

  /// Drains, and gives what `serve` returned.
  Result<> stop();

 private:
  CancelContext ctx_;
  net::Address address_;
  Result<> result_;
  WaitGroup running_;
};

}  // namespace test
