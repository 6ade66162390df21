// A connection's first goroutine. It shakes hands, and then speaks HTTP/1 or passes the connection on to HTTP/2.
//
// Between requests it hibernates, and this object is all that is left of it: no stack, and no buffer. When bytes
// come it is resumed on whatever stack is at hand, answers the requests that they hold, posts the responses to the
// ring's next batch, and hibernates again. So a request whose handler does not park costs no switch at all.
#pragma once

#include "net/internal/served_conn.hpp"
#include "server/exchange/server.hpp"
#include "server/exchange/transport.hpp"

namespace dunlin::http::detail {

class Connection final : public ServedConn {
 public:
  Connection(net::Conn accepted, Acceptor::Seat seat);
  ~Connection() override;

 private:
  [[nodiscard]] bool is_library_code() const noexcept override { return true; }
  bool serve(Event event) override;
  bool shake_hands(Transport& transport);
  bool serve_input(Transport& transport);
  bool pass_to_http2(Transport& transport);
  bool has_request(Buffer& input) noexcept;

  [[nodiscard]] Server& server() noexcept { return Server::of(seat()); }

  std::uint8_t blank_bytes_ : 7 = 0;  // skipped since the last request
  bool is_new_ : 1 = true;
};

static_assert(sizeof(Connection) == 96, "so that with its goroutine's record, malloc gives it 224 bytes");

}  // namespace dunlin::http::detail
