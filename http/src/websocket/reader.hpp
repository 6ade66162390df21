// The goroutine that reads a WebSocket, answers its control frames, keeps it alive, and ends it.
//
// It is the same for clients and for both styles of server, and hibernates whenever there is nothing to read. So a
// program that is busy elsewhere still answers pings, and still hears that its peer has gone.
#pragma once

#include "codec/ws/frame_parser.hpp"
#include "core/internal/socket_routine.hpp"
#include "websocket/link.hpp"

namespace dunlin::http::detail::ws {

/// As it is, it hands messages to `recv`, and belongs to no server.
class Reader : public SocketRoutine {
 public:
  /// `input` is what came behind the handshake.
  Reader(std::shared_ptr<Link> shared, std::string_view input);

 protected:
  /// Takes each message. Reading goes on when it returns.
  virtual void deliver(http::Message message);
  /// Comes last, when the connection has ended.
  virtual void on_end() {}
  /// It ends when the server begins to drain.
  [[nodiscard]] virtual Context drain() const { return {}; }
  [[nodiscard]] virtual Duration drain_timeout() const noexcept { return Duration::max(); }
  IdleQueue* idle_queue() noexcept override { return nullptr; }
  [[nodiscard]] bool is_library_code() const noexcept override { return true; }

  [[nodiscard]] const http::WebSocket& handle() const noexcept { return handle_; }
  [[nodiscard]] Link& link() const noexcept { return Access::link(handle_); }

 private:
  enum class Phase : std::uint8_t { open, pinged, lingering };

  /// What has come and is not yet a message. It is on the stack, unless the reader has to hibernate with some.
  struct Intake {
    FrameParser parser;
    Buffer bytes = {};
    Allowance allowance = {};  // for the message, until it has been delivered
  };

  bool resume(Event event) final;
  Socket& socket() noexcept final { return ConnAccess::socket(link().conn()); }

  [[nodiscard]] Intake new_intake() const noexcept {
    return {{link().role(), link().limits().max_message, link().window() != 0}};
  }
  Result<> read(Intake& intake);
  void parse(Intake& intake);
  std::expected<void, Violation> inflate(Intake& intake, Incoming& message);
  void await_room(Intake& intake);
  void go_away();
  void finish_closing(http::CloseStatus status, Error cause);
  bool is_catching_up();
  Result<> keep_time();

  const http::WebSocket handle_;
  std::unique_ptr<Intake> kept_;
  std::uint32_t acknowledged_ = 0;  // when the wait for a pong began
  Phase phase_ = Phase::open;
};

}  // namespace dunlin::http::detail::ws
